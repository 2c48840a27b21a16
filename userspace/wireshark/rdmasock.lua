-- SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
-- A Wireshark dissector for the hellos, batches and frames of module/link/wire.h,
-- on RoCE, InfiniBand, iWARP and TCP.
--
--   tshark -X lua_script:rdmasock.lua -r capture.pcap -Y rdmasock
--
-- For iWARP, add -o iwarp_ddp_rdmap.reassemble_iwarp_rdma_send:FALSE.

local MAGIC = 0x52444d53
local HELLO_PORT = 977
local HELLO_SIZE, HELLO_ADDRS, CARRY_SIZE = 208, 8, 40
local HEADER_SIZE, BATCH_MAX, ALIGN = 16, 16384, 8

local HELLOS = { "GREETING", "LINK", "PROVE", "CARRY", "YES", "NO", "BUSY" }
local RECORD_TYPE, RECORD_VALUES = 0x80, 50
local RECORDS = { "PATH", "LANE", "PAST" }
local FRAMES = {
	"OPEN", "ACCEPT", "REFUSE", "MARK", "DATA", "OFFER", "STATUS", "END",
	"CLOSE", "RECEIPT",
}
local SERVICES = { "STREAM", "INVITE", "MESSAGE", "REGION", "RENDEZVOUS" }
local OUTCOMES = {
	[0] = "DONE", "RESET", "WITHDRAWN", "NOT_YET", "GONE", "PLAIN", "BYPASS",
	"UNPROVEN", "WRONG_HOST", "RESOURCES", "UNSUPPORTED",
}

local proto = Proto("rdmasock", "Sockets over RDMA")
local malformed = ProtoExpert.new("rdmasock.malformed", "Malformed frame",
	expert.group.MALFORMED, expert.severity.ERROR)
local fields = {}

local SIZES = { uint8 = 1, uint16 = 2, uint32 = 4, uint64 = 8, ipv6 = 16, bytes = 16 }

-- Makes a function that shows a structure. A member is { name, type, base,
-- names of values }, or a count of bytes to pass over.
local function layout(prefix, members)
	local placed, offset = {}, 0

	for _, member in ipairs(members) do
		local size = tonumber(member) or SIZES[member[2]]

		if type(member) == "table" then
			local name = prefix .. "." .. member[1]

			fields[name] = fields[name] or ProtoField[member[2]](
				"rdmasock." .. name, member[1], table.unpack(member, 3))
			table.insert(placed, { fields[name], offset, size })
		end
		offset = offset + size
	end
	return function(range, tree)
		for _, place in ipairs(placed) do
			tree:add(place[1], range(place[2], place[3]))
		end
	end, offset
end

local show_tuple = layout("tuple", {
	{ "saddr", "ipv6" }, { "daddr", "ipv6" }, { "sport", "uint16" },
	{ "dport", "uint16" }, { "scope", "uint32" },
})
local show_carry = layout("carry", {
	4, { "version", "uint8" }, { "read_depth", "uint8" }, { "lane", "uint16" },
	{ "generation", "uint32" }, { "stripe", "uint8" }, 3,
	{ "link", "uint64", base.HEX },
	{ "token", "bytes" },
})
local show_hello, HELLO_UNION = layout("hello", {
	4, { "version", "uint8" }, { "type", "uint8", base.DEC, HELLOS },
	{ "flags", "uint8", base.HEX }, { "nr_addrs", "uint8" },
	{ "features", "uint64", base.HEX }, { "node", "uint64", base.HEX },
	{ "from_link", "uint64", base.HEX }, { "to_link", "uint64", base.HEX },
})
local show_token = layout("hello", { { "token", "bytes" } })
local show_address = layout("hello", { { "addr", "ipv6" } })
local show_tcp_address = layout("hello", { { "tcp_addr", "ipv6" } })
local show_record, RECORD_HEAD = layout("record", {
	6, { "kind", "uint8", base.DEC, RECORDS }, { "left", "uint8" },
})
local show_value = layout("record", { { "value", "uint32" } })
local show_batch = layout("batch", {
	{ "seq", "uint32" }, { "ack", "uint32" }, { "len", "uint32" },
	{ "credits", "uint16" }, { "flags", "uint8", base.HEX },
})
local show_frame = layout("frame", {
	{ "type", "uint8", base.DEC, FRAMES }, 1, { "len", "uint16" }, 4,
	{ "flow", "uint64" },
})

local SERVICE = { "service", "uint8", base.DEC, SERVICES }
local OUTCOME = { "outcome", "uint8", base.DEC, OUTCOMES }
local FLAGS = { "flags", "uint8", base.HEX }
local OFFSET = { "offset", "uint32" }

-- For each type of frame: what its code and argument mean, and its body.
local frames = {}
for name, members in pairs({
	OPEN = { 1, SERVICE, 14, 40, { "tx_first", "uint32" }, { "rx_first", "uint32" } },
	ACCEPT = { 16 },
	REFUSE = { 1, OUTCOME, 14 },
	MARK = { 1, { "code", "uint8" }, 2, { "arg", "uint32" }, 8 },
	DATA = { 2, { "len", "uint16" }, OFFSET, 8 },
	OFFER = {
		4, OFFSET, 8, { "addr", "uint64", base.HEX }, { "key", "uint32", base.HEX },
		{ "len", "uint32" }, { "generation", "uint32" }, { "lane", "uint16" },
		{ "stripe", "uint8" }, 1,
	},
	STATUS = { 1, FLAGS, 14, { "edge", "uint64" }, { "fetched", "uint64" } },
	END = { 1, { "code", "uint8" }, 2, OFFSET, 8 },
	CLOSE = { 1, OUTCOME, 14, { "read", "uint64" } },
	RECEIPT = {
		1, FLAGS, 14, { "settled", "uint64" }, { "lost", "uint64" },
		{ "lost_from", "uint64" }, { "lost_to", "uint64" },
	},
}) do
	local show, size = layout(name:lower(), members)

	frames[name] = { show = show, size = size }
end
fields.payload = ProtoField.bytes("rdmasock.data.payload", "payload")

proto.fields = fields
proto.experts = { malformed }

local function announce(pinfo, item, text)
	item:append_text(": " .. text)
	pinfo.cols.protocol = "rdmasock"
	pinfo.cols.info = text .. " "
	pinfo.cols.info:fence()
end

local function has_magic(range)
	return range:len() >= 4 and range(0, 4):uint() == MAGIC
end

local function dissect_record(tvb, pinfo, tree)
	local item = tree:add(proto, tvb())

	show_record(tvb, item)
	for i = 1, RECORD_VALUES do
		show_value(tvb(RECORD_HEAD + 4 * (i - 1), 4), item)
	end
	announce(pinfo, item, "Report " .. (RECORDS[tvb(6, 1):uint()] or "unknown"))
end

local function dissect_hello(tvb, pinfo, tree)
	if tvb(5, 1):uint() == RECORD_TYPE then
		return dissect_record(tvb, pinfo, tree)
	end

	local item = tree:add(proto, tvb())
	local name = HELLOS[tvb(5, 1):uint()] or "unknown"
	local union = tvb(HELLO_UNION, CARRY_SIZE)

	show_hello(tvb, item)
	if name == "PROVE" then
		show_tuple(union, item)
	elseif has_magic(union) then
		show_carry(union, item)
	elseif name == "LINK" or name == "YES" then
		show_token(union, item)
	end
	for i = 1, HELLO_ADDRS do
		local address = tvb(HELLO_UNION + CARRY_SIZE + 16 * (i - 1), 16)

		if i <= tvb(7, 1):uint() then
			show_address(address, item)
		elseif address:raw():find("[^%z]") then
			show_tcp_address(address, item)
		end
	end
	announce(pinfo, item, "Hello " .. name)
end

-- Returns the frame's name, and its size with padding.
local function dissect_frame(rest, tree)
	local name = FRAMES[rest(0, 1):uint()] or "unknown"
	local size = HEADER_SIZE + rest(2, 2):uint()
	local frame = rest(0, math.min(size, rest:len()))
	local item = tree:add(frame, name)
	local kind = frames[name]

	show_frame(frame, item)
	if not kind or size > frame:len() or
	   (name == "DATA") == (size == kind.size) or size < kind.size then
		item:add_proto_expert_info(malformed)
	else
		kind.show(frame, item)
		if name == "OPEN" then
			show_tuple(frame(HEADER_SIZE), item)
		elseif name == "DATA" then
			item:add(fields.payload, frame(HEADER_SIZE))
		end
	end
	return name, math.ceil(size / ALIGN) * ALIGN
end

local function dissect_batch(tvb, pinfo, tree)
	local item = tree:add(proto, tvb())
	local offset, names = HEADER_SIZE, {}

	show_batch(tvb, item)
	while offset + HEADER_SIZE <= tvb:len() do
		local name, size = dissect_frame(tvb(offset), item)

		table.insert(names, name)
		offset = offset + size
	end
	if offset ~= tvb:len() then
		item:add_proto_expert_info(malformed)
	end
	announce(pinfo, item, string.format("%s ack=%d credits=%d",
		#names == 0 and "Update" or
			"Batch " .. tvb(0, 4):uint() .. " [" .. table.concat(names, " ") .. "]",
		tvb(4, 4):uint(), tvb(12, 2):uint()))
end

-- The length that this header claims, if it could be that of a batch.
local function batch_size(range)
	local size = range:len() >= HEADER_SIZE and range(8, 4):uint() or 0

	if size >= HEADER_SIZE and size <= BATCH_MAX and size % ALIGN == 0 then
		return size
	end
end

-- The hello port: hellos, and then batches if the connection becomes a carrier.
function proto.dissector(tvb, pinfo, tree)
	dissect_tcp_pdus(tvb, tree, HEADER_SIZE, function(stream, _, offset)
		local rest = stream(offset)

		return has_magic(rest) and HELLO_SIZE or batch_size(rest) or rest:len()
	end, function(pdu)
		if has_magic(pdu()) then
			dissect_hello(pdu, pinfo, tree)
		elseif batch_size(pdu()) then
			dissect_batch(pdu, pinfo, tree)
		else
			tree:add(proto, pdu()):add_proto_expert_info(malformed)
		end
		return pdu:len()
	end)
	return tvb:len()
end

local function whole_send(tvb, pinfo, tree)
	if batch_size(tvb()) ~= tvb:len() then
		return false
	end
	dissect_batch(tvb, pinfo, tree)
	return true
end

-- A large SEND comes in parts, which are joined on first sight.
local joining, joined

function proto.init()
	joining, joined = {}, {}
end

-- @part has the queue's name, its own position and the next part's, and whether
-- it is the first or the last.
local function part_of_send(tvb, pinfo, tree, part)
	local send, id = joining[part.queue], pinfo.number .. " " .. part.at

	if part.first and part.last then
		return whole_send(tvb, pinfo, tree)
	elseif part.first then
		send = batch_size(tvb()) and { bytes = ByteArray.new(), next = part.at }
	end
	if not pinfo.visited and send and send.next == part.at then
		send.bytes:append(tvb:bytes())
		send.next = part.next
		joining[part.queue] = not part.last and send or nil
		joined[id] = part.last and send.bytes or nil
	end
	return joined[id] ~= nil and
		whole_send(joined[id]:tvb("Joined SEND"), pinfo, tree)
end

-- A function that gives the value that a field has last had in this packet.
local function latest(name)
	local field = Field.new(name)

	return function()
		local all = { field() }

		return all[1] and all[#all].value
	end
end

local SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND_ONLY = 0, 1, 2, 4
local PSN_MODULUS = 2 ^ 24
local opcode = latest("infiniband.bth.opcode")
local queue_pair = latest("infiniband.bth.destqp")
local psn = latest("infiniband.bth.psn")

local function infiniband_payload(tvb, pinfo, tree)
	local op = opcode()
	local first = op == SEND_FIRST or op == SEND_ONLY
	local last = op == SEND_LAST or op == SEND_ONLY

	return (first or last or op == SEND_MIDDLE) and part_of_send(tvb, pinfo, tree, {
		queue = tostring(pinfo.dst) .. " " .. queue_pair(),
		at = psn(), next = (psn() + 1) % PSN_MODULUS, first = first, last = last,
	})
end

local tagged = latest("iwarp_ddp.tagged_flag")
local last_segment = latest("iwarp_ddp.last_flag")
local message_offset = latest("iwarp_ddp.mo")

-- Wireshark's own joining is on by default, and misses all but the first SEND
-- of a TCP segment.
local function iwarp_payload(tvb, pinfo, tree)
	if tagged() then
		return false
	end
	return whole_send(tvb, pinfo, tree) or part_of_send(tvb, pinfo, tree, {
		queue = tostring(pinfo.src) .. " " .. pinfo.src_port .. " " .. pinfo.dst_port,
		at = message_offset(), next = message_offset() + tvb:len(),
		first = message_offset() == 0, last = last_segment(),
	})
end

local function private_data(tvb, pinfo, tree)
	if tvb:len() < CARRY_SIZE or not has_magic(tvb()) then
		return false
	end
	local item = tree:add(proto, tvb(0, CARRY_SIZE))

	show_carry(tvb, item)
	announce(pinfo, item, "Carrier, generation " .. tvb(8, 4):uint())
	return true
end

DissectorTable.get("tcp.port"):add(HELLO_PORT, proto)
proto:register_heuristic("infiniband.payload", infiniband_payload)
proto:register_heuristic("infiniband.mad.cm.private", private_data)
proto:register_heuristic("iwarp_ddp_rdmap", iwarp_payload)
