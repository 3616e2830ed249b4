import { startRedis } from '../../scripts/redis-server.mjs';

export default async function setup(project) {
  const redis = await startRedis();
  project.provide('redisUrl', redis.url);
  return () => redis.stop();
}
