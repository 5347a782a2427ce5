/* tools.c: LLVM's stock tools. Their optimizer reports through llvm_plugin.cc, so this says when
 * that is missing. Their code generator has an older pass manager, which no plugin can watch, so
 * its passes are followed from here once the plugin is loaded, or at once in llc. */
#include <limits.h>
#include <string.h>

#include "config.h"
#include "core/kernel.h"
#include "core/memory.h"
#include "runtimes/llvm/rows.h"
#include "runtimes/virtual/rtti.h"
#include "runtimes/virtual/virtual.h"

#define NEEDS(flag) MS_PLUGIN_ADVICE(flag, MS_LLVM_PLUGIN_FILE)
#define OTHER_VERSION                                                                              \
	"use LLVM " MS_TEXT_OF(                                                                    \
		MS_LLVM_PLUGIN_VERSION) ", for which mutscope's plugin was built, or configure "   \
					"mutscope with this version's LLVM_CONFIG"

/* A pattern is an argument, or its start and a star. */
static bool has_argument(char *const *arguments, const char *const *patterns)
{
	for (char *const *argument = arguments; *argument; argument++)
		for (const char *const *pattern = patterns; *pattern; pattern++) {
			size_t length = strcspn(*pattern, "*");
			if (strncmp(*argument, *pattern, length + !(*pattern)[length]) == 0)
				return true;
		}
	return false;
}

static bool clang_compiles(char *const *arguments)
{
	static const char *const with[] = { "-cc1", "-c", "-S", "@*", NULL };
	static const char *const without[] = { "-E", "-M", "-MM", "-fsyntax-only", "-cc1as", NULL };
	return has_argument(arguments, with) && !has_argument(arguments, without);
}

struct response_file {
	bool requests_lto, is_escaped;
	int quote; /* the one that is open, or 0 */
	size_t length;
	char word[PATH_MAX];
};

/* Opening a pipe would wake its writer, and reading one would take the linker's input. */
static bool is_regular(const char *path)
{
	struct stat file;
	return ms_kernel_stat(path, &file) && S_ISREG(file.st_mode);
}

static bool is_bitcode(const char *path)
{
	if (!is_regular(path))
		return false;
	char magic[4] = { 0 };
	ms_kernel_hold();
	int flags = O_RDONLY | O_CLOEXEC;
	int file = MS_MAY_CALL(close) ? (int)MS_SYSCALL(openat, AT_FDCWD, path, flags) : -1;
	if (file >= 0) {
		MS_SYSCALL(pread64, file, magic, sizeof magic, 0);
		MS_EXPECTED_SYSCALL(close, file);
	}
	ms_kernel_release();
	return memcmp(magic, "BC\xc0\xde", sizeof magic) == 0;
}

static bool requests_lto(const char *argument)
{
	static const char *const options[] = { "-plugin-opt=mcpu=", "-plugin-opt=O",
					       "-plugin-opt=thinlto", "--lto", "--thinlto" };
	for (size_t i = 0; i < MS_COUNT_OF(options); i++)
		if (ms_starts_with(argument, options[i]))
			return true;
	return *argument != '-' && is_bitcode(argument);
}

static void end_word(struct response_file *file)
{
	file->word[file->length] = '\0';
	file->requests_lto = file->requests_lto || (file->length && requests_lto(file->word));
	file->length = 0;
}

static void take_words(const char *text, size_t size, void *context)
{
	struct response_file *file = context;
	for (const char *at = text; at < text + size; at++) {
		bool is_plain = file->is_escaped;
		file->is_escaped = !is_plain && *at == '\\';
		if (file->is_escaped)
			continue;
		if (!is_plain && (file->quote ? *at == file->quote : *at == '"' || *at == '\''))
			file->quote = file->quote ? 0 : (unsigned char)*at;
		else if (!is_plain && !file->quote && strchr(" \t\r\n", *at))
			end_word(file);
		else if (file->length < sizeof file->word - 1)
			file->word[file->length++] = *at;
	}
}

static bool response_file_requests_lto(const char *path)
{
	struct response_file file = { 0 };
	if (is_regular(path))
		ms_kernel_read_file(path, take_words, &file);
	end_word(&file);
	return file.requests_lto;
}

/* Bitcode in an archive is not noticed. */
static bool lld_optimizes(char *const *arguments)
{
	for (char *const *argument = arguments; *argument; argument++)
		if (**argument == '@' ? response_file_requests_lto(*argument + 1)
				      : requests_lto(*argument))
			return true;
	return false;
}

static const struct tool {
	const char *sign;   /* part of a symbol that it exports to plugins */
	const char *advice; /* NULL if it has no optimizer, and so needs no plugin */
	bool generates_code;
	bool (*runs_passes)(char *const *arguments); /* NULL if it always does */
} tools[] = {
	{ .sign = "_ZN4llvm15runPassPipelineE", .advice = NEEDS("-load-pass-plugin=") },
	{ .sign = "_Z8cc1_main",
	  .advice = NEEDS("-fpass-plugin="),
	  .generates_code = true,
	  .runs_passes = clang_compiles },
	{ .sign = "_ZN3lld3elf4linkE",
	  .advice = NEEDS("--load-pass-plugin="),
	  .generates_code = true,
	  .runs_passes = lld_optimizes },
	{ .sign = "20LLCDiagnosticHandler", .generates_code = true },
};

static const struct ms_virtual_row code_generator[] = { MS_LLVM_CODE_GENERATOR_ROWS(""), { NULL } };

static const struct tool *tool;
static bool has_plugin;

static bool needs_advice(void)
{
	char *const *arguments = (char *const *)ms_main_stack_end + 1;
	for (char *const *argument = arguments; *argument; argument++)
		if (strstr(*argument, MS_LLVM_PLUGIN_FILE))
			return false;
	return tool->advice && (!tool->runs_passes || tool->runs_passes(arguments));
}

static const struct link_map *module_with(const char *symbol)
{
	const struct link_map *module = _r_debug.r_map;
	while (module && !ms_elf_symbol(module, symbol))
		module = module->l_next;
	return module;
}

/* As the plugin itself decides. */
static bool is_other_llvm(void)
{
	const struct link_map *llvm = module_with("LLVMShutdown");
	void (*get_version)(unsigned *, unsigned *, unsigned *) =
		ms_elf_symbol(llvm, "LLVMGetVersion");
	if (!get_version)
		return llvm;
	unsigned major, minor, patch;
	get_version(&major, &minor, &patch);
	return major != MS_LLVM_PLUGIN_VERSION;
}

static void find_tool(const struct link_map *program)
{
	/* This spares other programs the search through their names. */
	if (!module_with("_ZN4llvm11raw_ostream5writeEPKcm"))
		return;
	for (size_t i = 0; !tool && i < MS_COUNT_OF(tools); i++)
		if (ms_elf_mentions(program, tools[i].sign))
			tool = &tools[i];
	if (tool && needs_advice())
		ms_report_advice(MS_RUNTIME_LLVM, MS_LLVM_PLUGIN_VERSION && is_other_llvm()
							  ? OTHER_VERSION
							  : tool->advice);
}

static void report_code_generator(enum ms_virtual_result result)
{
	ms_report_hook(MS_RUNTIME_LLVM, result == MS_VIRTUAL_FOLLOWED
						? NULL
						: "those of its code generator cannot be "
						  "followed, as in an LLVM without RTTI");
}

static void follow_code_generator(void)
{
	static const struct ms_virtual_request request = { MS_RUNTIME_LLVM, code_generator,
							   report_code_generator };
	const struct link_map *llvm = module_with("_ZTIN4llvm12FunctionPassE");
	if (llvm)
		ms_virtual_follow(llvm, &request);
	else
		report_code_generator(MS_VIRTUAL_ABSENT);
}

static void loaded(const struct link_map *module)
{
	if (module == _r_debug.r_map) {
		find_tool(module);
		if (tool && !tool->advice)
			follow_code_generator();
	} else if (tool && tool->advice && !has_plugin &&
		   strstr(module->l_name, MS_LLVM_PLUGIN_FILE)) {
		has_plugin = true;
		if (tool->generates_code && !is_other_llvm())
			follow_code_generator();
	}
}

const struct ms_runtime_hooks ms_llvm_hooks = { .loaded = loaded };
