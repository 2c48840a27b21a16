// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* "rdmasock stats" prints the module's counters. */

#include <json-c/json.h>

#include "../stream/stream.h"

static const char *const promised[] = {
	"tx_bytes_rdma",   "rx_bytes_rdma",   "tx_bytes_local",
	"rx_bytes_local",  "tx_bytes_anchor", "rx_bytes_anchor",
	"tx_bytes_copied", "rx_bytes_copied", "links",
	"queue_pairs",	   "pinned_pages",
};

TEST(stats, json, SHIM, .flags = SOLO)
{
	struct json_tokener *parser = json_tokener_new();
	struct json_object *stats, *found;
	struct capture tool;

	capture(&tool, STDIN_FILENO, "rdmasock stats --json");
	CHECK_EQ(tool.status, 0);
	json_tokener_set_flags(parser, JSON_TOKENER_STRICT);
	stats = json_tokener_parse_ex(parser, tool.out, strlen(tool.out));
	CHECK(json_object_is_type(stats, json_type_object));

	json_object_object_foreach(stats, key, value) {
		context("%s", key);
		CHECK(json_object_is_type(value, json_type_int));
	}
	for (size_t i = 0; i < ARRAY_SIZE(promised); i++) {
		context("%s", promised[i]);
		CHECK(json_object_object_get_ex(stats, promised[i], &found));
		if (strstr(promised[i], "_bytes_"))
			CHECK_EQ(json_object_get_int64(found),
				 counter(promised[i]));
	}
}

TEST(stats, text, SHIM, .flags = SOLO)
{
	struct capture tool;

	capture(&tool, STDIN_FILENO, "rdmasock stats");
	CHECK_EQ(tool.status, 0);
	for (size_t i = 0; i < ARRAY_SIZE(promised); i++) {
		context("%s", promised[i]);
		CHECK(strstr(tool.out, promised[i]));
	}
}

/* The module walks TCP's own tables for this, and those differ between kernels. */
TEST(stats, lists_sockets, PREFER)
{
	int listener = stream_socket();
	struct address server = stream_meet(listener), own;
	struct stream s = stream_open();

	own = socket_name(s.fd);
	CHECK_EQ(shell("rdmasock sockets | grep -q 'established .*:%d '",
		       address_port(&own)),
		 0);
	if (!is_client)
		CHECK_EQ(shell("rdmasock sockets | grep -q 'listen.*:%d '",
			       address_port(&server)),
			 0);
	barrier();
}
