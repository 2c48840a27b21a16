// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Rules as text: MODE [PREFIX] [port FIRST[-LAST]], and files of them. */

#include <arpa/inet.h>
#include <ctype.h>
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rules.h"

#define BLANKS " \t\f\v"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define FILE_MAX (1 << 20)
#define MAPPED_BITS 96
#define QUOTED_MAX 64

#define __printf(a, b) __attribute__((format(printf, a, b)))

static const char *const mode_names[] = {
	[RDMASOCK_RULE_MODE_OFF] = "off",
	[RDMASOCK_RULE_MODE_PREFER] = "prefer",
	[RDMASOCK_RULE_MODE_REQUIRE] = "require",
};

const char *rule_mode_name(const struct rule *rule)
{
	return mode_names[rule->mode];
}

char *rule_format_prefix(const struct rule *rule, char *text)
{
	bool v4 = IN6_IS_ADDR_V4MAPPED(&rule->prefix);

	inet_ntop(v4 ? AF_INET : AF_INET6,
		  &rule->prefix.s6_addr[v4 ? MAPPED_BITS / 8 : 0], text,
		  INET6_ADDRSTRLEN);
	if (rule->prefix_len < 128)
		sprintf(strchr(text, '\0'), "/%u",
			rule->prefix_len - (v4 ? MAPPED_BITS : 0));
	return text;
}

char *rule_format(const struct rule *rule, char *text)
{
	char *end = stpcpy(text, rule_mode_name(rule));

	if (rule->has_prefix)
		end = strchr(rule_format_prefix(rule, stpcpy(end, " ")), '\0');
	if (rule->port_min == rule->port_max)
		sprintf(end, " port %u", rule->port_min);
	else if (rule->port_min || rule->port_max < UINT16_MAX)
		sprintf(end, " port %u-%u", rule->port_min, rule->port_max);
	return text;
}

/* Quotes the user's @word, escaping terminal control codes. Returns false. */
static __printf(3, 4) bool refuse(char *problem, const char *word,
				  const char *format, ...)
{
	char *end = stpcpy(problem, "'");
	va_list args;

	for (; *word && end < problem + QUOTED_MAX; word++)
		end += sprintf(end, isprint((uint8_t)*word) ? "%c" : "\\x%02x",
			       (uint8_t)*word);
	end = stpcpy(end, *word ? "...' " : "' ");
	va_start(args, format);
	vsnprintf(end, problem + RULE_PROBLEM_MAX - end, format, args);
	va_end(args);
	return false;
}

/* Returns what follows the digits, or NULL if they are not a number up to @max. */
static const char *parse_number(const char *text, unsigned int max,
				unsigned int *number)
{
	unsigned long value;
	char *end;

	if (!isdigit((uint8_t)*text))
		return NULL;
	value = strtoul(text, &end, 10);
	*number = value;
	return value <= max ? end : NULL;
}

static struct in6_addr masked(struct in6_addr ip, unsigned int len)
{
	for (unsigned int bit = len; bit < 128; bit++)
		ip.s6_addr[bit / 8] &= ~(0x80 >> bit % 8);
	return ip;
}

static bool parse_prefix(struct rule *rule, const char *word, char *problem)
{
	const char *rest = strchrnul(word, '/');
	unsigned int max = strchr(word, ':') ? 128 : 32, len = max;
	char text[RULE_TEXT_MAX];
	struct in6_addr ip;

	snprintf(text, sizeof(text), "%s%.*s", max == 32 ? "::ffff:" : "",
		 (int)(rest - word), word);
	if (inet_pton(AF_INET6, text, &ip) != 1)
		return refuse(
			problem, word,
			"is neither 'port' nor an address such as 10.1.0.0/16 or fd00::1");
	if (*rest)
		rest = parse_number(rest + 1, max, &len);
	if (!rest || *rest)
		return refuse(problem, word, "needs a length from /0 to /%u",
			      max);

	rule->has_prefix = true;
	rule->prefix_len = 128 - max + len;
	rule->prefix = masked(ip, rule->prefix_len);
	if (!IN6_ARE_ADDR_EQUAL(&ip, &rule->prefix))
		return refuse(
			problem, word,
			"has bits past its length: write %s, or no length for one host",
			rule_format_prefix(rule, text));
	return true;
}

static bool parse_ports(struct rule *rule, const char *word, char *problem)
{
	const char *rest = parse_number(word, UINT16_MAX, &rule->port_min);

	rule->port_max = rule->port_min;
	if (rest && *rest == '-')
		rest = parse_number(rest + 1, UINT16_MAX, &rule->port_max);
	if (!rest || *rest || !rule->port_max)
		return refuse(
			problem, word,
			"is not a port from 1 to 65535, or a range such as 6800-7300");
	if (rule->port_min > rule->port_max)
		return refuse(problem, word, "runs backwards: write %u-%u",
			      rule->port_max, rule->port_min);
	return true;
}

/* Cuts @text into words. */
bool rule_parse(struct rule *rule, char *text, char *problem)
{
	const char *word = strtok(text, BLANKS) ?: "";

	*rule = (struct rule){ .port_max = UINT16_MAX };
	while (strcasecmp(word, rule_mode_name(rule)))
		if (rule->mode++ == RDMASOCK_RULE_MODE_REQUIRE)
			return refuse(
				problem, word,
				"is not a mode: begin with off, prefer or require");

	word = strtok(NULL, BLANKS);
	if (word && strcasecmp(word, "port")) {
		if (!parse_prefix(rule, word, problem))
			return false;
		word = strtok(NULL, BLANKS);
	}
	if (word && !strcasecmp(word, "port")) {
		if (!parse_ports(rule, strtok(NULL, BLANKS) ?: "", problem))
			return false;
		word = strtok(NULL, BLANKS);
	}
	return !word ||
	       refuse(problem, word,
		      "is out of place: a rule is MODE [PREFIX] [port FIRST[-LAST]]");
}

/* Whether @wide matches every connection that @narrow does. */
bool rule_covers(const struct rule *wide, const struct rule *narrow)
{
	struct in6_addr shared = masked(narrow->prefix, wide->prefix_len);

	if (wide->port_min > narrow->port_min ||
	    wide->port_max < narrow->port_max)
		return false;
	if (!wide->has_prefix)
		return true;
	return narrow->has_prefix && wide->prefix_len <= narrow->prefix_len &&
	       IN6_ARE_ADDR_EQUAL(&shared, &wide->prefix) &&
	       IN6_IS_ADDR_V4MAPPED(&wide->prefix) ==
		       IN6_IS_ADDR_V4MAPPED(&narrow->prefix);
}

/* A rule that can never match is a mistake, and perhaps a costly one. */
bool rules_insert(struct rules *rules, size_t at, const struct rule *rule,
		  char *problem)
{
	char text[RULE_TEXT_MAX], other[RULE_TEXT_MAX];

	if (rules->count == RDMASOCK_RULES_MAX)
		return refuse(problem, rule_format(rule, text),
			      "is one too many: the limit is %d rules",
			      RDMASOCK_RULES_MAX);

	for (size_t i = 0; i < rules->count; i++) {
		const struct rule *first = i < at ? &rules->item[i] : rule;
		const struct rule *second = i < at ? rule : &rules->item[i];

		if (rule_covers(first, second))
			return refuse(
				problem, rule_format(second, text),
				"would never match after '%s': reorder them, or drop one",
				rule_format(first, other));
	}
	memmove(&rules->item[at + 1], &rules->item[at],
		(rules->count++ - at) * sizeof(*rule));
	rules->item[at] = *rule;
	return true;
}

static bool read_line(struct rules *rules, char *line, char *problem)
{
	struct rule rule;

	/* On any line, since files may have been concatenated. */
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	*strchrnul(line, '#') = '\0';
	if (!line[strspn(line, BLANKS)])
		return true;
	return rule_parse(&rule, line, problem) &&
	       rules_insert(rules, rules->count, &rule, problem);
}

static char *read_text(const char *path)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	static char text[FILE_MAX + 1];
	size_t len = file ? fread(text, 1, sizeof(text), file) : 0;

	if (!file || ferror(file))
		err(EXIT_FAILURE, "cannot read %s", path);
	fclose(file);
	if (len > FILE_MAX)
		errx(EXIT_FAILURE, "%s is too large for a rules file", path);
	if (memchr(text, '\0', len))
		errx(EXIT_FAILURE,
		     "%s holds NUL bytes, as UTF-16 does; save it as UTF-8",
		     path);
	return text;
}

/* Names every bad line on stderr. */
bool rules_read_file(struct rules *rules, const char *path)
{
	char *line = read_text(path);
	bool good = true;

	rules->count = 0;
	for (unsigned int number = 1; *line; number++) {
		char *end = line + strcspn(line, "\r\n");
		char *next = end + (strncmp(end, "\r\n", 2) ? !!*end : 2);
		char problem[RULE_PROBLEM_MAX];

		*end = '\0';
		if (!read_line(rules, line, problem)) {
			warnx("%s, line %u: %s", path, number, problem);
			good = false;
		}
		line = next;
	}
	return good;
}
