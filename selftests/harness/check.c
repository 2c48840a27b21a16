// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <time.h>

#include "end.h"
#include "test.h"

static __thread struct place last;
static __thread char doing[128];

void context(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(doing, sizeof(doing), format, args);
	va_end(args);
}

void check_at(const char *file, int line, const char *text)
{
	last = (struct place){ file, text, line };
	if (end_state)
		end_state->place = last;
	errno = 0;
}

void fail(const char *format, ...)
{
	va_list args;

	if (last.file)
		dprintf(STDERR_FILENO, "%s:%d: %s: ", last.file, last.line,
			last.text);
	va_start(args, format);
	vdprintf(STDERR_FILENO, format, args);
	va_end(args);
	dprintf(STDERR_FILENO, *doing ? " (%s)\n" : "%s\n", doing);
	if (end_state)
		end_state->failed = true;
	_exit(KSFT_FAIL);
}

void skip(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vdprintf(STDERR_FILENO, format, args);
	va_end(args);
	_exit(KSFT_SKIP);
}

bool complain(const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	ksft_print_msg("%s\n", text);
	return false;
}

static const char *errno_name(int error)
{
	return error ? strerrorname_np(error) ?: "unknown" : "0";
}

void check_range(long long actual, long long min, long long max)
{
	const char *error;

	if (actual >= min && actual <= max)
		return;
	error = errno_name(errno);
	if (min == max)
		fail("expected %lld, got %lld, errno %s", min, actual, error);
	if (max == INT64_MAX)
		fail("expected >= %lld, got %lld, errno %s", min, actual,
		     error);
	if (min == INT64_MIN)
		fail("expected <= %lld, got %lld, errno %s", max, actual,
		     error);
	fail("expected %lld to %lld, got %lld, errno %s", min, max, actual,
	     error);
}

long check_ok(long result)
{
	if (result < 0)
		fail("expected success, got errno %s", errno_name(errno));
	return result;
}

void check_errno(long result, int expected, int alternative)
{
	if (result == -1 &&
	    (errno == expected || (alternative && errno == alternative)))
		return;
	fail("expected errno %s%s%s, got %ld, errno %s", errno_name(expected),
	     alternative ? " or " : "",
	     alternative ? errno_name(alternative) : "", result,
	     errno_name(errno));
}

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool keep_waiting(int64_t start)
{
	poll(NULL, 0, 5);
	return now_ms() - start < PATIENCE_MS;
}
