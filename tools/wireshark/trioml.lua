-- Dissects Triode's aggregation protocol, in both formats.
-- docs/reference/protocol.md has the layout.
--
--   tshark -X lua_script:trioml.lua -r run.pcapng -Y 'trioml.degraded == 1'

local trioml = Proto("trioml", "Trio-ML aggregation")

local HEADER, TRAILER, ROOT = 12, 60, 255
local KINDS = {
  [1] = "contribution", [2] = "request", [3] = "present", [4] = "join", [5] = "subscribe",
  [6] = "enlist", [7] = "resume", [8] = "probe", [134] = "halt", [135] = "echo",
  [9] = "alive", [136] = "challenge", [10] = "progress", [137] = "query",
  [11] = "draw", [12] = "expect", [138] = "assignment",
  [129] = "result", [130] = "pending", [131] = "gone", [132] = "offer", [133] = "refusal",
}
local NAMES_NO_BLOCK = {
  join = true, offer = true, present = true, probe = true, echo = true, alive = true,
  challenge = true, expect = true,
}
local REASONS = {
  "unknown job", "plain job", "unknown rank", "block too large for the MTU", "no run",
  "another run", "tensors of different length", "not the root", "job in use", "job shares work",
  "rank in use", "rank taken over", "state lost",
}
local PURPOSES = { [0] = "gradients", "give the state", "take the state", "rejoin" }
local ASSIGNMENTS = { [0] = "wait", "ticket", "seal", "over", "transfer" }
local VALUE_TYPES = { [0] = "float32", [1] = "int32" }

local fields = {}
local function declare(make, name, ...)
  fields[name] = make("trioml." .. name, ...)
end

-- A layout is a list of { name, offset, size }.
local function layout(rows)
  for _, row in ipairs(rows) do
    declare(row[4], row[1], select(5, (table.unpack or unpack)(row, 1, 8)))
  end
  return rows
end

local P = ProtoField
local header = layout {
  { "job_id", 0, 1, P.uint8, "Job" },
  { "block_id", 1, 4, P.uint32, "Block" },
  { "age_op", 5, 1, P.uint8, "Closed by a timer thread", base.DEC, nil, 0xF0 },
  { "final", 5, 1, P.bool, "Last block of its generation", 8, nil, 0x08 },
  { "degraded", 5, 1, P.bool, "Degraded", 8, nil, 0x04 },
  { "src_id", 6, 1, P.uint8, "Sender's rank" },
  { "src_cnt", 7, 1, P.uint8, "Workers in the sum" },
  { "gen_id", 8, 2, P.uint16, "Generation, low bits" },
  { "grad_cnt", 10, 2, P.uint16, "Number of values", base.DEC, nil, 0x0FFF },
}
local trailer = layout {
  { "version", 0, 1, P.uint8, "Version" },
  { "kind", 1, 1, P.uint8, "Kind", base.DEC, KINDS },
  { "resent", 2, 1, P.bool, "Resent", 8, nil, 0x01 },
  { "overflow", 2, 1, P.bool, "Overflow", 8, nil, 0x02 },
  { "unmerged", 2, 1, P.bool, "Wants no merged datagrams", 8, nil, 0x08 },
  { "responsive", 2, 1, P.bool, "Its job has congestion control", 8, nil, 0x10 },
  { "congested", 2, 1, P.bool, "Congestion experienced", 8, nil, 0x20 },
  { "calls_for_state", 2, 1, P.bool, "A state transfer follows", 8, nil, 0x40 },
  { "int32", 2, 1, P.bool, "A contribution of int32", 8, nil, 0x04 },
  { "relays", 3, 1, P.uint8, "Partials passed" },
  { "epoch", 4, 4, P.uint32, "Epoch", base.HEX },
  { "seq", 8, 8, P.uint64, "Sequence number" },
  { "attempt", 16, 2, P.uint16, "Attempt" },
  { "length", 18, 6, P.uint64, "Values in the tensor" },
  { "generation", 24, 4, P.uint32, "Generation" },
}
local bodies = {
  join = layout { { "join.largest_block", 0, 4, P.uint32, "Largest block that fits" } },
  gone = layout { { "gone.seq", 0, 8, P.uint64, "Block that was asked for" } },
  offer = layout {
    { "offer.started", 0, 1, P.bool, "Started" },
    { "offer.workers", 1, 1, P.uint8, "Workers" },
    { "offer.values", 2, 1, P.uint8, "Type of values", base.DEC, VALUE_TYPES },
    { "offer.clashing_rank", 3, 1, P.uint8, "Clashing rank, or 255" },
    { "offer.micro_batches", 4, 2, P.uint16, "Micro-batches of a rank" },
    { "offer.block", 6, 2, P.uint32, "Values in a block" },
    { "offer.window", 8, 4, P.uint32, "Window" },
    { "offer.scale", 12, 8, P.double, "Scale" },
    { "offer.gap", 20, 8, P.uint64, "Pacing gap, ns" },
    { "offer.timeout", 28, 8, P.uint64, "Time-out, ns" },
    { "offer.parent", 36, 4, P.ipv4, "Parent" },
    { "offer.group", 40, 4, P.ipv4, "Group" },
    { "offer.holder", 44, 4, P.ipv4, "Holder of the rank" },
    { "offer.first_clasher", 48, 4, P.ipv4, "First that clashes" },
    { "offer.second_clasher", 52, 4, P.ipv4, "Second that clashes" },
    { "offer.feeder", 56, 4, P.ipv4, "Feeder" },
    { "offer.stretch", 60, 4, P.uint32, "Stretch" },
  },
  draw = layout {
    { "draw.taken", 0, 8, P.uint64, "Version last taken" },
    { "draw.incarnation", 8, 4, P.uint32, "Incarnation" },
    { "draw.number", 12, 4, P.uint32, "Number" },
    { "draw.blocks", 16, 4, P.uint32, "Blocks in the all-reduce" },
    { "draw.purpose", 20, 1, P.uint8, "Purpose", base.DEC, PURPOSES },
  },
  assignment = layout {
    { "assignment.version", 0, 8, P.uint64, "Version" },
    { "assignment.incarnation", 8, 4, P.uint32, "Incarnation" },
    { "assignment.kind", 12, 1, P.uint8, "Assignment", base.DEC, ASSIGNMENTS },
    { "assignment.owner", 13, 1, P.uint8, "Ticket's owner" },
    { "assignment.index", 14, 1, P.uint8, "Owner's micro-batch" },
    { "assignment.afresh", 15, 1, P.bool, "Starts afresh" },
    { "assignment.rank", 16, 1, P.uint8, "For rank" },
    { "assignment.state", 17, 1, P.bool, "Transfers the state" },
  },
  halt = layout {
    { "halt.stretch", 0, 4, P.uint32, "Stretch" },
    { "halt.root", 4, 4, P.ipv4, "Next root" },
  },
  refusal = layout {
    { "refusal.reason", 0, 1, P.uint8, "Reason", base.DEC, REASONS },
    { "refusal.expected", 4, 8, P.uint64, "Expected" },
    { "refusal.got", 12, 8, P.uint64, "Got" },
  },
}
declare(P.string, "format", "Format")
declare(P.bytes, "values", "Values")
declare(P.int32, "int", "Value")
declare(P.float, "float", "Value")
declare(P.bytes, "bitmap", "Ranks")
declare(P.uint8, "rank", "Rank")
trioml.fields = fields

local bad_length = ProtoExpert.new("trioml.bad_length", "The length fits neither format",
                                   expert.group.MALFORMED, expert.severity.ERROR)
local lacks_a_worker = ProtoExpert.new("trioml.lacks_a_worker", "A worker is missing from the sum",
                                       expert.group.SEQUENCE, expert.severity.NOTE)
trioml.experts = { bad_length, lacks_a_worker }

trioml.prefs.int32 = Pref.bool("Full jobs carry int32", false,
                               "For a capture that begins after the job's offer, which would say")

-- The value type of each epoch, learnt from offers, as only they name it for a full job.
local value_types = {}
function trioml.init()
  value_types = {}
end

local function add_layout(tree, tvb, start, rows, limit)
  for _, row in ipairs(rows) do
    if start + row[2] + row[3] <= math.min(limit, tvb:len()) then
      tree:add(fields[row[1]], tvb(start + row[2], row[3]))
    end
  end
end

local function plain_size(tvb, start)
  return HEADER + 4 * tvb(start + 10, 2):bitfield(4, 12)
end

local function has_trailer(tvb, start)
  local at = start + plain_size(tvb, start)
  return at + TRAILER <= tvb:len() and tvb(at, 1):uint() == 1
      and KINDS[tvb(at + 1, 1):uint()] ~= nil
      and tvb(at + 26, 2):uint() == tvb(start + 8, 2):uint()
end

-- If a snap length cut the trailer off, the length decides. Offload may have merged datagrams.
local function is_full(tvb)
  local plain, whole = plain_size(tvb, 0), tvb:reported_len()
  if plain + TRAILER <= tvb:len() then return has_trailer(tvb, 0) end
  return whole >= plain + TRAILER and (whole % (plain + TRAILER) == 0 or whole % plain ~= 0)
end

local function add_values(tree, tvb, start, limit, field)
  local size = math.min(limit, tvb:len()) - start
  if size < 4 then return end
  local values = tree:add(fields.values, tvb(start, size))
  if not tree:referenced(field) then return end  -- adding every value is slow
  for at = start, start + size - 4, 4 do values:add(field, tvb(at, 4)) end
end

-- The bitmap is one 256-bit number, so the lowest ranks come last.
local function add_ranks(tree, bitmap)
  local item, ranks = tree:add(fields.bitmap, bitmap), {}
  for byte = 0, 31 do
    local place = bitmap:range(31 - byte, 1)
    for bit = 0, place:uint() == 0 and -1 or 7 do
      if place:bitfield(7 - bit, 1) == 1 then
        ranks[#ranks + 1] = 8 * byte + bit
        item:add(fields.rank, place, ranks[#ranks])
      end
    end
  end
  item:set_text("Ranks: " .. (#ranks > 0 and table.concat(ranks, ", ") or "none"))
  return table.concat(ranks, " ")
end

local function assignment_summary(tvb, body, ranks)
  local kind = ASSIGNMENTS[tvb(body + 12, 1):uint()] or "unknown"
  local text = string.format(": %s for rank %d", kind, tvb(body + 16, 1):uint())
  if kind == "seal" then return text .. ", of ranks " .. ranks end
  if kind ~= "ticket" then return text end
  if tvb(body + 17, 1):uint() ~= 0 then return text .. ", to send the state" end
  text = string.format("%s, micro-batch %d of rank %d", text, tvb(body + 14, 1):uint(),
                       tvb(body + 13, 1):uint())
  return ranks == "" and text or text .. ", revoked " .. ranks
end

local function summary(tvb, start, kind)
  local source = tvb(start + 6, 1):uint()
  local text = string.format("%s, job %d", kind, tvb(start, 1):uint())
  if source ~= ROOT then text = text .. ", rank " .. source end
  if not NAMES_NO_BLOCK[kind] then
    text = string.format("%s, generation %d, block %.0f", text, tvb(start + 8, 2):uint(),
                         tvb(start + 1, 4):uint())
  end
  if kind == "result" then text = text .. ", sum of " .. tvb(start + 7, 1):uint() end
  return text
end

-- Adds one datagram to the tree, and returns its summary line.
local function add_datagram(root, tvb, start, full)
  local body, ending = start + HEADER, start + plain_size(tvb, start)
  local size = math.min(ending + (full and TRAILER or 0), tvb:len()) - start
  local tree = root:add(trioml, tvb(start, size))
  tree:add(fields.format, full and "full" or "plain"):set_generated()
  add_layout(tree, tvb, start, header, body)

  local kind = tvb(start + 6, 1):uint() == ROOT and "result" or "contribution"
  local is_int32, flags = not full or trioml.prefs.int32, ""
  local is_whole = full and has_trailer(tvb, start)
  if is_whole then
    kind = KINDS[tvb(ending + 1, 1):uint()]
    local epoch = tvb(ending + 4, 4):uint()
    if kind == "offer" then value_types[epoch] = VALUE_TYPES[tvb(body + 2, 1):uint()] end
    if value_types[epoch] then is_int32 = value_types[epoch] == "int32" end
    if tvb(ending + 2, 1):bitfield(7, 1) == 1 then flags = ", resent" end
  end
  if bodies[kind] then
    add_layout(tree, tvb, body, bodies[kind], ending)
  else
    add_values(tree, tvb, body, ending, is_int32 and fields.int or fields.float)
  end
  if is_whole then
    add_layout(tree, tvb, ending, trailer, ending + TRAILER)
    local ranks = add_ranks(tree, tvb(ending + 28, 32))
    if kind == "assignment" and ending >= body + 20 then
      flags = assignment_summary(tvb, body, ranks)
    end
  end
  if tvb(start + 5, 1):bitfield(5, 1) == 1 then
    tree:add_proto_expert_info(lacks_a_worker)
    flags = flags .. ", degraded"
  end

  local line = summary(tvb, start, kind) .. flags
  tree:append_text(": " .. line)
  return line
end

function trioml.dissector(tvb, pinfo, root)
  if tvb:len() < HEADER then return 0 end
  local full, start, count, first = is_full(tvb), 0, 0, nil
  while start + HEADER <= tvb:len() do
    local line = add_datagram(root, tvb, start, full)
    first, count = first or line, count + 1
    start = start + plain_size(tvb, start) + (full and TRAILER or 0)
  end
  if start > tvb:reported_len() or (start < tvb:len() and tvb:len() == tvb:reported_len()) then
    root:add_proto_expert_info(bad_length)
  end
  pinfo.cols.protocol = "Trio-ML"
  pinfo.cols.info = count == 1 and first or string.format("%s (%d merged)", first, count)
  return tvb:len()
end

DissectorTable.get("udp.port"):add(12000, trioml)

-- The trailer identifies a full job on any port. For a plain job on another port, use "Decode As".
trioml:register_heuristic("udp", function(tvb, pinfo, root)
  return tvb:len() >= HEADER and has_trailer(tvb, 0) and trioml.dissector(tvb, pinfo, root) > 0
end)
