-- Makes a space's indexes and usage agree with its values. After the usage, the keys are each bucket's values and index.
local usage, overhead = KEYS[1], tonumber(ARGV[1])

-- Whoever counted first has let writers go on, and they may have made buckets that are not among these keys.
local counted = redis.call('GET', usage)
-- Redis allows a deletion when it is out of memory, and after one write it allows the rest of a script.
redis.call('DEL', usage)

local total = 0
for at = 2, #KEYS, 2 do
    local values, keys = KEYS[at], KEYS[at + 1]
    local name_length = #values - tonumber(ARGV[2])
    local is_damaged = redis.call('HLEN', values) ~= redis.call('ZCARD', keys)
    if is_damaged then
        redis.call('DEL', keys)
        counted = false
    end
    for _, key in ipairs(redis.call('HKEYS', values)) do
        total = total + overhead + name_length + #key + redis.call('HSTRLEN', values, key)
        if is_damaged then redis.call('ZADD', keys, 0, key) end
    end
end
redis.call('SET', usage, counted or string.format('%d', total))
