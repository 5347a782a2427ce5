/* A runtime shares its output with the program, so any text may land anywhere in a record. */
#include <stdio.h>

#include "unit/imports.h"

struct log {
	const char *name, *before, *record, *after;
};

#define STOPPED(secs) "Total time for which application threads were stopped: " #secs " seconds"
#define UNIFIED(title, lines)                                                                      \
	{                                                                                          \
		title,                                                                             \
			"[0.010s][info][gc] Using G1\n[1.000s][info][gc] GC(0) Pause Full "        \
			"1.000ms\n"                                                                \
			"[1.000s][info][safepoint] " STOPPED(0.0011) "\n",                         \
			lines, "[9.000s][info][gc] GC(2) Pause Full 2.000ms\n"                     \
	}
#define LEGACY(title, lines)                                                                       \
	{                                                                                          \
		title, "1.000: [GC 7K->5K(9K), 0.0010000 secs]\n1.001: " STOPPED(0.0011) "\n",     \
			lines, "9.000: [GC 7K->5K(9K), 0.0020000 secs]\n"                          \
	}
#define V8(title, lines)                                                                           \
	{                                                                                          \
		title, "[7:0x10] 1000 ms: Scavenge 3.9 (4.0) -> 3.7 (5.0) MB, 1.00 / 0.00 ms\n",   \
			lines,                                                                     \
			"[7:0x10] 9000 ms: Scavenge 3.9 (4.0) -> 3.7 (5.0) MB, 2.00 / 0.00 ms\n"   \
	}

/* clang-format off */
static struct log logs[] = {
	UNIFIED("a pause", "[2.000s][info][gc] GC(1) Pause Young (Normal) 6M->2M(9M) 16.083ms\n"),
	UNIFIED("a pause with its start", "[1.984s][info][gc,start] GC(1) Pause Mark End\n"
		"[2.000s][info][gc,phases] GC(1) Y: Pause Mark End 16.083ms\n"),
	UNIFIED("a start without tags", "[1.984s] GC(1) Pause Young (Normal)\n"
		"[2.000s] GC(1) Pause Young (Normal) 6M->2M(9M) 16.083ms\n"),
	UNIFIED("a safepoint", "[2.000s][info][safepoint] Safepoint \"Op\", Time since last: 5 ns, "
		"Reaching safepoint: 83000 ns, At safepoint: 16000000 ns, Total: 16083000 ns\n"),
	UNIFIED("a stopped time", "[2.000s][info][safepoint] " STOPPED(0.0160830) "\n"),
	UNIFIED("a stall", "[2.000s][info][gc] Allocation Stall (main) 16.083ms\n"),
	LEGACY("an old pause", "2.000: [GC (Allocation Failure) 7K->5K(9K), 0.0160830 secs]\n"),
	LEGACY("an old pause in detail", "2.000: [Full GC 2.000: [CMS: 5K->4K(6K), 0.0150000 secs] 7K->5K(9K), "
	       "0.0160830 secs] [Times: user=0.01 sys=0.00, real=0.02 secs] \n"),
	LEGACY("an old G1 pause", "2.000: [GC pause (young), 0.0160830 secs]\n   [Other: 0.3 ms]\n"),
	LEGACY("an old stopped time", "2.000: " STOPPED(0.0160830) ", Stopping threads took: 0.0000100 seconds\n"),
	V8("V8", "[7:0x10] 2000 ms: Mark-Compact 3.9 (4.0) -> 3.7 (5.0) MB, 16.08 / 0.00 ms  (+ 1.5 ms in 2 steps)\n"),
	V8("V8's pairs", "[7:0x10] 2000 ms: pause=16.1 mutator=29.4 gc=s reduce_memory=0\n"),
	V8("V8's JSON", "[7:0x10] 2000 ms: GC: {\"pause\":16.1,\"mutator\":29.4,\"gc\":\"s\"}\n"),
	{ "gctrace", "gc 1 @1.000s 9%: 0.5+12+0.5 ms clock, 1+0.2/2.3/0+1 ms cpu, 4 P\n",
	  "gc 2 @2.000s 9%: 0.16+14+0.083 ms clock, 1+0.2/2.3/0+1 ms cpu, 4 P\n",
	  "gc 3 @9.000s 9%: 0.5+12+0.5 ms clock, 1+0.2/2.3/0+1 ms cpu, 4 P\n" },
};

static const char *const intruders[] = {
	"", "hello", "...", "250ms", " 250ms", "250 ms", " took 250ms", " took 250.125ms", " took 0.25 seconds",
	" in 0.25 secs", "[main] done", "[job, 0.25 secs]", "]", "[main", "a -> b", "n=42", "42",
};
/* clang-format on */

static bool is_in_number(char c)
{
	return ms_is_digit(c) || c == '.';
}

/* Nothing can show that a number has gained or lost digits, and is still a number. */
static bool alters_digits(const char *record, size_t at, const char *intruder)
{
	bool after_number = at && is_in_number(record[at - 1]);
	return (after_number && ms_is_digit(*intruder)) ||
	       (is_in_number(record[at]) && *intruder && ms_is_digit(strchr(intruder, '\0')[-1]));
}

static bool is_right_or_warns(const char *text, const struct ms_trace *clean)
{
	MS_CLEANUP(ms_trace_free) struct ms_trace trace = { 0 };
	assert_ok(import_bytes(text, strlen(text), &trace));
	bool is_right = trace.stalls.count == clean->stalls.count && trace.processes.count == 1;
	for (size_t i = 0; is_right && i < trace.stalls.count; i++) {
		const struct ms_stall *got = &trace.stalls.items[i],
				      *wanted = &clean->stalls.items[i];
		is_right = got->start_ns == wanted->start_ns && got->end_ns == wanted->end_ns &&
			   got->cause == wanted->cause;
	}
	return is_right || trace.warnings.count;
}

static void check_log(void **state)
{
	const struct log *log = *state;
	char text[1024], intruder[32];
	MS_CLEANUP(ms_trace_free) struct ms_trace clean = { 0 };
	snprintf(text, sizeof text, "%s%s%s", log->before, log->record, log->after);
	assert_ok(import_bytes(text, strlen(text), &clean));
	assert_true(clean.stalls.count >= 3 && !clean.warnings.count);
	for (size_t at = 0; log->record[at]; at++) {
		for (size_t i = 0; i < 2 * MS_COUNT_OF(intruders); i++) {
			snprintf(intruder, sizeof intruder, "%s%s", intruders[i / 2],
				 i % 2 ? "\n" : "");
			snprintf(text, sizeof text, "%s%.*s%s%s%s", log->before, (int)at,
				 log->record, intruder, log->record + at, log->after);
			if (!alters_digits(log->record, at, intruder) &&
			    !is_right_or_warns(text, &clean))
				fail_msg("misread in silence:\n%s", text);
		}
	}
}

int main(void)
{
	return run_cases(check_log, logs, name);
}
