// https://openmeter.io/docs/metering/events/overview
import type { FeedRow, FeedSink } from "./feed.ts";
import type { Post } from "./post.ts";

export function openMeterBatch({ url: given }: FeedSink, token: string, rows: FeedRow[]): Post {
  const url = new URL(given);
  url.pathname = url.pathname.replace(/\/+$/, "").replace(/(?<!\/events)$/, "/api/v1/events");
  return {
    url,
    // OpenMeter compares the whole header, so it takes no charset.
    headers: {
      "content-type": "application/cloudevents-batch+json",
      ...(token && { authorization: `Bearer ${token}` }),
    },
    body: JSON.stringify(rows.map(cloudEvent)),
  };
}

const cloudEvent = ({ id, ...data }: FeedRow) => ({
  specversion: "1.0",
  id,
  source: "plimsoll",
  type: "plimsoll.usage",
  subject: data.externalId ?? data.tenant,
  // Its start: the midnight that ends a month's last day is in the next month.
  time: `${data.day}T00:00:00Z`,
  datacontenttype: "application/json",
  data,
});
