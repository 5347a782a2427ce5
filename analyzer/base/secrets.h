/* secrets.h: hides what looks like a credential in a command line, or in a sentence that quotes
 * one.
 * .named:  the value of an option, variable, property, header or query field whose name says so.
 * .shaped: the password in a URL, and tokens with a well-known prefix.
 * .nested: a quoted word is searched as a command line too, as for `sh -c`.
 * .known:  a value that was found once is hidden wherever it comes again, unless it is so short or
 *          plain that it may be there by chance.
 */
#pragma once

#include "base/vec.h"

#define MS_MASK "***"
/* In a text that has these between its words, quotes and spaces are ordinary. They become spaces.
 */
#define MS_WORD_BREAK '\x1f'

/* The known values. A zeroed one has none. */
struct ms_secrets {
	MS_VEC(char *) values;
};

/* The caller frees `*masked`. */
struct ms_error *ms_secrets_mask(struct ms_secrets *secrets, const char *text, char **masked);
/* From NAME=VALUE strings, which end with NULL. */
struct ms_error *ms_secrets_learn(struct ms_secrets *secrets, char *const *environment);
void ms_secrets_free(struct ms_secrets *secrets);

/* The length of a command line's first word, with any quotes. */
size_t ms_first_word_length(const char *text);
