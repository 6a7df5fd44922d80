export const isLoopbackHost = (host: string): boolean =>
  /^(localhost|127(\.\d+){3}|\[::1\])$/.test(host);

export const isLoopback = (url: string | URL): boolean => isLoopbackHost(new URL(url).hostname);

/** For `fetch`. This machine is never reached through the user's proxy. */
export const proxyChoice = (url: string | URL): { proxy?: false } =>
  isLoopback(url) ? { proxy: false } : {};
