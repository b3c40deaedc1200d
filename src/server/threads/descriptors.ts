// Node 20 can neither send a socket to a thread nor let threads share a port, but all threads share file descriptors.
// Closing a socket closes its descriptor, so the thread that takes it over needs a duplicate, which only libc can make.
import type { Socket } from "node:net";
import koffi from "koffi";

const duplicate: (descriptor: number) => number = koffi.load(null).func("int dup(int)");

/**
 * Gives up a socket that has read nothing, and returns a descriptor for its connection. A process that has run out of
 * descriptors gets none, and drops the connection, as it would if it could not accept it.
 */
export function takeDescriptor(socket: Socket): number | undefined {
  const descriptor = duplicate((socket as Socket & { _handle: { fd: number } })._handle.fd);
  socket.destroy();
  return descriptor < 0 ? undefined : descriptor;
}
