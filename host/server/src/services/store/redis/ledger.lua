-- Takes or puts one of the host's own entries. Redis 6 has no GETDEL.
local key, value, milliseconds, replaces = KEYS[1], ARGV[1], ARGV[2], ARGV[3]

if not value then
    local taken = redis.call('GET', key)
    redis.call('DEL', key)
    return taken
end
if replaces == '1' or redis.call('EXISTS', key) == 0 then
    redis.call('SET', key, value, 'PX', milliseconds)
end
return false
