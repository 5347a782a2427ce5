#include "base/shell.h"

#include <string.h>

#include "base/copy.h"

static void put_word(FILE *out, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
	const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
	fputs(quote, out);
	for (; *word; word++)
		*word == '\'' ? fputs("'\\''", out) : fputc(*word, out);
	fputs(quote, out);
}

static struct ms_error *join(const char *prefix, const char *const *words, char **text)
{
	size_t size;
	FILE *out = open_memstream(text, &size);
	if (!out)
		return &ms_out_of_memory;
	for (const char *const *word = words; *word; word++) {
		fputs(word == words ? prefix : " ", out);
		put_word(out, *word);
	}
	return ms_memstream_close(out);
}

struct ms_error *ms_shell_words(const char *const *words, char **text)
{
	return join("", words, text);
}

struct ms_error *ms_shell_path(const char *path, char **text)
{
	return join(path[0] == '-' && path[1] ? "./" : "", (const char *[]){ path, NULL }, text);
}
