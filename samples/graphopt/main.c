/* graphopt: a small dataflow-graph optimizer, and an example of how to instrument a program. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <mutscope.h>

#include "generate.h"
#include "heap.h"
#include "pool.h"
#include "text.h"

enum {
	EXIT_TROUBLE = 2,
	SHARD_COUNT = 64,
	INCREMENTAL_PAUSE_MS = 2
};

static const char usage[] =
	"usage: graphopt [OPTION]... [FILE]\n"
	"Optimizes the module in FILE (- for standard input), or else generated models.\n"
	"\n"
	"  --functions N             generate N models (default 120)\n"
	"  --seed N                  generate them from this seed (default 1)\n"
	"  --threads N               use N workers (default 4)\n"
	"  --symbols single|sharded  one lock for the symbol table (the default), or 64\n"
	"  --incremental             collect garbage incrementally\n"
	"  --compare                 evaluate each function before and after; print the error\n"
	"  --no-optimize             run no passes\n"
	"  -o, --output FILE         write the module as text\n"
	"  --gc-stats                print the collector's own counts on standard error\n"
	"  -h, --help                print this\n";

struct options {
	const char *input, *output;
	uint64_t functions, seed, threads, shards;
	bool incremental, compare, no_optimize, gc_stats;
};

static uint64_t parse_number(const char *flag, const char *text, uint64_t low, uint64_t high)
{
	char *end;
	errno = 0;
	uint64_t number = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno || number < low || number > high)
		errx(EXIT_TROUBLE, "%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
		     flag, low, high, text);
	return number;
}

static uint64_t parse_shards(const char *text)
{
	if (strcmp(text, "single") && strcmp(text, "sharded"))
		errx(EXIT_TROUBLE, "--symbols takes single or sharded, not '%s'", text);
	return strcmp(text, "single") ? SHARD_COUNT : 1;
}

static struct options parse_options(int argc, char **argv)
{
	static const struct option flags[] = {
		{ "functions", required_argument, NULL, 'f' },
		{ "seed", required_argument, NULL, 'r' },
		{ "threads", required_argument, NULL, 't' },
		{ "symbols", required_argument, NULL, 's' },
		{ "incremental", no_argument, NULL, 'i' },
		{ "compare", no_argument, NULL, 'c' },
		{ "no-optimize", no_argument, NULL, 'n' },
		{ "output", required_argument, NULL, 'o' },
		{ "gc-stats", no_argument, NULL, 'g' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct options options = { .functions = 120, .seed = 1, .threads = 4, .shards = 1 };
	bool generates = false;
	for (int flag; (flag = getopt_long(argc, argv, "o:h", flags, NULL)) != -1;) {
		generates |= flag == 'f' || flag == 'r';
		switch (flag) {
		case 'f':
			options.functions = parse_number("--functions", optarg, 1, 1000000);
			break;
		case 'r':
			options.seed = parse_number("--seed", optarg, 0, UINT64_MAX);
			break;
		case 't':
			options.threads = parse_number("--threads", optarg, 1, 1024);
			break;
		case 's':
			options.shards = parse_shards(optarg);
			break;
		case 'i':
			options.incremental = true;
			break;
		case 'c':
			options.compare = true;
			break;
		case 'n':
			options.no_optimize = true;
			break;
		case 'o':
			options.output = optarg;
			break;
		case 'g':
			options.gc_stats = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			exit(EXIT_TROUBLE); /* getopt has said why */
		}
	}
	options.input = argv[optind];
	if (argc - optind > 1)
		errx(EXIT_TROUBLE, "takes at most one file");
	if (options.input && generates)
		errx(EXIT_TROUBLE, "--functions and --seed do not go with a file");
	if (options.compare && options.no_optimize)
		errx(EXIT_TROUBLE, "--compare does not go with --no-optimize");
	return options;
}

static void collect_incrementally(void)
{
	GC_enable_incremental();
	GC_set_time_limit(INCREMENTAL_PAUSE_MS);
	if (!GC_is_incremental_mode())
		errx(EXIT_TROUBLE, "this libgc cannot collect incrementally here");
}

static void load(struct module *module, const char *path)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "r") : stdin;
	if (!file)
		err(EXIT_TROUBLE, "%s", path);
	const char *error = read_module(module, file);
	if (error)
		errx(EXIT_TROUBLE, "%s: %s", path, error);
	fclose(file);
}

static void close_output(FILE *file, const char *name)
{
	bool failed = ferror(file);
	if (fclose(file) || failed)
		err(EXIT_TROUBLE, "%s", name);
}

static void save(const struct module *module, const char *path)
{
	FILE *file = fopen(path, "w");
	if (!file)
		err(EXIT_TROUBLE, "%s", path);
	mutscope_pass_begin("write");
	write_module(module, file);
	mutscope_pass_end();
	close_output(file, path);
}

static size_t count_nodes(const struct module *module)
{
	size_t count = 0;
	for (const struct function *function = module->first; function; function = function->next)
		count += function_size(function);
	return count;
}

static void optimize_and_report(struct module *module, const struct options *options)
{
	struct totals totals = { 0 };
	errno = optimize_module(module, options->threads, options->compare, &totals);
	if (errno)
		err(EXIT_TROUBLE, "cannot start %" PRIu64 " workers", options->threads);
	for (enum pass pass = 0; pass < PASS_COUNT; pass++)
		printf("  %-16s%8zu changes\n", passes[pass].name, totals.changes[pass]);
	printf("nodes after: %zu\n", count_nodes(module));
	if (options->compare)
		printf("largest relative error: %.4f\n", totals.worst_error);
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	heap_start();
	if (options.incremental)
		collect_incrementally();

	struct module *module = module_new(options.shards);
	mutscope_pass_begin(options.input ? "read" : "generate");
	if (options.input)
		load(module, options.input);
	else
		generate_models(module, options.functions, options.seed);
	mutscope_pass_end();
	printf("functions: %zu\nnodes: %zu\n", module->function_count, count_nodes(module));

	if (!options.no_optimize)
		optimize_and_report(module, &options);
	if (options.output)
		save(module, options.output);
	printf("symbol_table acquisitions: %zu\n", symbols_acquisitions(module->symbols));
	close_output(stdout, "standard output");
	if (options.gc_stats)
		fprintf(stderr, "collections: %lu\nheap bytes: %zu\n",
			(unsigned long)GC_get_gc_no(), GC_get_heap_size());
	return EXIT_SUCCESS;
}
