export const whole = (value: number) => Math.round(value).toLocaleString("en-US");
export const duration = (seconds: number) => `${seconds.toFixed(seconds < 0.1 ? 3 : seconds < 10 ? 2 : 1)} s`;
export const times = (ratio: number) => `${ratio.toFixed(1)}x`;
export const percent = (share: number) => `${(share * 100).toFixed(1)}%`;
export const megabytes = (bytes: number) => `${whole(bytes / 2 ** 20)} MB`;
