-- Changes an entry, its index and the usage together.
--
-- Redis refuses only a script's first write when it is out of memory or read-only, and evicts only between scripts,
-- so no change is left half done. The answer is `done`, `full`, `no counter`, `changed`, `recount`, or a counter's new
-- value as text, since Lua's numbers would round it.
local usage, values, keys, recounted = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local action, key, value, overhead, quota = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])

local function recount()
    redis.call('DEL', usage)
    return 'recount'
end

local function store(text)
    if text then redis.call('HSET', values, key, text) else redis.call('HDEL', values, key) end
end

if redis.call('HLEN', values) ~= redis.call('ZCARD', keys) then return recount() end
if action == 'check' then return 'done' end
local used = redis.call('GET', usage)
if not used then return 'recount' end

local old = redis.call('HGET', values, key)
if action == 'swap' and old ~= (ARGV[6] or false) then return 'changed' end
if action == 'increment' then
    if old and string.sub(old, 1, 1) == '-' and not ARGV[6] then return 'no counter' end
    local sum = redis.pcall('HINCRBY', values, key, value)
    if type(sum) == 'table' then
        return (string.find(sum.err, 'integer') or string.find(sum.err, 'overflow')) and 'no counter' or sum
    end
    value = redis.call('HGET', values, key)
elseif action == 'delete' then
    value = false
end

local growth = (value and overhead + #value or 0) - (old and overhead + #old or 0)
if growth > 0 and tonumber(used) + growth > quota then
    if action == 'increment' then store(old) end
    -- A whole bucket may have been evicted. Counting is slow, so a guest cannot have it done at each try.
    if redis.call('SET', recounted, '', 'NX', 'EX', 10) then return recount() end
    return 'full'
end
store(value)
if value then redis.call('ZADD', keys, 0, key) else redis.call('ZREM', keys, key) end
redis.call('INCRBY', usage, growth)
return action == 'increment' and value or 'done'
