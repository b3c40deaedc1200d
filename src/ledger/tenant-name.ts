export const TENANT_NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.@+$-]{0,127}$/u;
