// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* "rdmasock rule": what it reads, what it refuses, and what the module keeps. */

#include <sys/mman.h>

#include "genl.h"
#include "test.h"

#define CLEAN                                  \
	"off port 22\n"                        \
	"require 10.1.0.0/16 port 6800-7300\n" \
	"prefer fd00:a::/48\n"                 \
	"off 10.2.3.4\n"

static void feed(struct capture *tool, const char *command, const char *text)
{
	int input = OK(memfd_create("rules", MFD_CLOEXEC));

	context("%s, given %.60s", command, text);
	CHECK_EQ(pwrite(input, text, strlen(text), 0), strlen(text));
	capture(tool, input, command);
	close(input);
}

static void check_output(const char *command, const char *input,
			 const char *expected)
{
	struct capture tool;

	feed(&tool, command, input);
	CHECK_EQ(tool.status, 0);
	CHECK(!strcmp(tool.out, expected));
}

static void check_refused(const char *command, const char *input,
			  const char *cause)
{
	struct capture tool;

	feed(&tool, command, input);
	CHECK_EQ(tool.status, 1);
	CHECK(strstr(tool.err, cause));
}

static void load_clean(void)
{
	defer("rdmasock rule flush");
	check_output("rdmasock rule load -", CLEAN, "");
}

TEST(rule, untidy_file, SHIM, .flags = SOLO)
{
	check_output("rdmasock rule check -",
		     "\xef\xbb\xbfOFF\tPort 22\r\n\r\n# storage\r\n"
		     "  Require  10.1.0.0/16\tPORT 6800-7300 # OSDs\r\n \t\n"
		     "prefer FD00:A:0::/48\roff ::ffff:10.2.3.4/128",
		     CLEAN);
}

TEST(rule, bad_lines, SHIM, .flags = SOLO)
{
	static const char *const lines[][2] = {
		{ "allow", "'allow' is not a mode" },
		{ "off host1", "'host1' is neither 'port' nor an address" },
		{ "off 10.1.2", "'10.1.2' is neither" },
		{ "off 010.1.2.3", "'010.1.2.3' is neither" },
		{ "off 10.0.0.0/33",
		  "'10.0.0.0/33' needs a length from /0 to /32" },
		{ "off fd00::/", "'fd00::/' needs a length from /0 to /128" },
		{ "off 10.0.0.1/8",
		  "'10.0.0.1/8' has bits past its length: write 10.0.0.0/8" },
		{ "off port", "'' is not a port" },
		{ "off port 0", "'0' is not a port" },
		{ "off port 65536", "'65536' is not a port" },
		{ "off port 4294967318", "'4294967318' is not a port" },
		{ "off port 80,443", "'80,443' is not a port" },
		{ "off port 9-7", "'9-7' runs backwards" },
		{ "off port 80 ::1", "'::1' is out of place" },
		{ "off \033[2J", "'\\x1b[2J' is neither" },
		{ "prefer ::1 port 22",
		  "'prefer ::1 port 22' would never match after 'off port 22'" },
	};
	char file[1024] = "off port 22\r\n\r\n", expected[128];
	struct capture tool;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		sprintf(strchr(file, '\0'), "%s\r\n", lines[i][0]);
	feed(&tool, "rdmasock rule check -", file);
	CHECK_EQ(tool.status, 1);
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		snprintf(expected, sizeof(expected), "line %zu: %s", i + 3,
			 lines[i][1]);
		context("%s", expected);
		CHECK(strstr(tool.err, expected));
	}
	check_refused("printf 'o\\0f\\0f\\0' | rdmasock rule check -", "",
		      "UTF-16");
}

TEST(rule, edits, SHIM, .flags = SOLO | DISRUPTS)
{
	load_clean();
	check_refused("rdmasock rule load -", "off port 1\nbad\n", "line 2");
	check_refused("rdmasock rule insert off", "", "would never match");
	check_refused("rdmasock rule del prefer port 22", "",
		      "there is no rule");
	check_refused("setpriv --reuid 65534 rdmasock rule flush", "",
		      "takes root");
	check_output("setpriv --reuid 65534 rdmasock rule", "", CLEAN);

	check_output(
		"set -e; for edit in 'del off port 22' 'add off' 'del prefer fd00:a::/48' 'insert prefer ::1'; do rdmasock rule $edit; done; rdmasock rule list",
		"",
		"prefer ::1\nrequire 10.1.0.0/16 port 6800-7300\noff 10.2.3.4\noff\n");
	check_output(
		"echo off ::/0 port 7 | rdmasock rule load - && rdmasock rule --json",
		"",
		"[{\"mode\":\"off\",\"prefix\":\"::/0\",\"port_min\":7,\"port_max\":7}]\n");
	check_output("rdmasock rule flush && rdmasock rule", "", "");
}

TEST(rule, racing_edits, SHIM, .flags = SOLO | DISRUPTS)
{
	defer("rdmasock rule flush");
	check_output(
		"for port in $(seq 8); do rdmasock rule add off port $port & done; wait; rdmasock rule | wc -l",
		"", "8\n");
}

TEST(rule, limit, SHIM, .flags = SOLO | DISRUPTS)
{
	defer("rdmasock rule flush");
	check_output(
		"seq -f 'off ::1 port %g' 256 | rdmasock rule load - && rdmasock rule | wc -l",
		"", "256\n");
	check_refused("rdmasock rule add off", "", "the limit is 256");
}

TEST(rule, own_namespace, SHIM, .flags = SOLO | DISRUPTS)
{
	load_clean();
	check_output(
		"unshare --net sh -c 'rdmasock rule add require && rdmasock rule'",
		"", "require\n");
	check_output("rdmasock rule", "", CLEAN);
}

struct raw_rule {
	int mode, prefix_bytes, prefix_len, port_min;
};

/* Sends @count rules whose prefix is all ones. -1 leaves an attribute out. */
static int set_raw(struct raw_rule rule, int count, bool stale)
{
	struct nlmsghdr *msg;
	char ones[16];

	memset(ones, 0xff, sizeof(ones));
	msg = rs_genl_request(buffer(RS_GENL_MAX), RDMASOCK_CMD_RULES_SET,
			      NLM_F_ACK);
	if (stale)
		mnl_attr_put_u32(msg, RDMASOCK_A_RULES_GENERATION, 0);
	while (count--) {
		struct nlattr *nest =
			mnl_attr_nest_start(msg, RDMASOCK_A_RULES_RULE);

		if (rule.mode >= 0)
			mnl_attr_put_u8(msg, RDMASOCK_A_RULE_MODE, rule.mode);
		if (rule.prefix_bytes >= 0)
			mnl_attr_put(msg, RDMASOCK_A_RULE_PREFIX,
				     rule.prefix_bytes, ones);
		if (rule.prefix_len >= 0)
			mnl_attr_put_u8(msg, RDMASOCK_A_RULE_PREFIX_LEN,
					rule.prefix_len);
		mnl_attr_put_u16(msg, RDMASOCK_A_RULE_PORT_MIN, rule.port_min);
		mnl_attr_put_u16(msg, RDMASOCK_A_RULE_PORT_MAX, 9);
		mnl_attr_nest_end(msg, nest);
	}
	return -rs_genl_call(msg, NULL, NULL);
}

TEST(rule, module_checks, SHIM, .flags = SOLO | DISRUPTS)
{
	static const struct {
		struct raw_rule rule;
		int error;
	} bad[] = {
		{ { -1, 16, 128, 1 }, EINVAL }, { { 3, 16, 128, 1 }, ERANGE },
		{ { 0, 4, 32, 1 }, ERANGE },	{ { 0, 16, 129, 1 }, ERANGE },
		{ { 0, 16, 127, 1 }, EINVAL },	{ { 0, 16, -1, 1 }, EINVAL },
		{ { 0, -1, 8, 1 }, EINVAL },	{ { 0, 16, 128, 10 }, EINVAL },
	};
	struct raw_rule good = { 0, 16, 128, 1 };

	load_clean();
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		context("bad rule %zu", i);
		CHECK_EQ(set_raw(bad[i].rule, 1, false), bad[i].error);
	}
	CHECK_EQ(set_raw(good, RDMASOCK_RULES_MAX + 1, false), E2BIG);
	CHECK_EQ(set_raw(good, 1, true), ESTALE);
	check_output("rdmasock rule", "", CLEAN);
	CHECK_EQ(set_raw(good, 1, false), 0);
}
