ARG NODE_VERSION=24

# The full image has the compiler that better-sqlite3 needs where it has no prebuilt binary.
FROM node:${NODE_VERSION}-bookworm AS build
WORKDIR /opt/plimsoll
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:${NODE_VERSION}-bookworm-slim
WORKDIR /opt/plimsoll
COPY --from=build /opt/plimsoll/package.json /opt/plimsoll/LICENSE ./
COPY --from=build /opt/plimsoll/node_modules node_modules
COPY --from=build /opt/plimsoll/dist dist
RUN ln -s /opt/plimsoll/dist/cli/main.js /usr/local/bin/plimsoll && install -d -o node -g node -m 700 /data

USER node
ENV PLIMSOLL_DATA_DIR=/data PLIMSOLL_LISTEN=0.0.0.0:9000 PLIMSOLL_ADMIN_LISTEN=0.0.0.0:9001 UV_THREADPOOL_SIZE=16
VOLUME /data
EXPOSE 9000 9001
ENTRYPOINT ["plimsoll"]
CMD ["serve"]
