-- Makes wrk print the same last line as the lab's own load generator.
-- An argument is the CPU time, in seconds, to spend on building each request.

function init(args)
  local cost = tonumber(args[1])
  if cost then
    request = function()
      local finish = os.clock() + cost
      while os.clock() < finish do
        for i = 1, 100 do tostring(i) end
      end
      return wrk.format()
    end
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("clients saw: answered=%d failed=%d p50=%f p99=%f",
    summary.requests - errors.status,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    latency:percentile(50) / 1e6, latency:percentile(99) / 1e6))
end
