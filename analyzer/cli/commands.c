/* commands.c: every command. */
#include "cli/command.h"

extern const struct ms_command ms_command_help;

/* clang-format off */
const struct ms_command *const ms_commands[] = {
	&ms_command_help,
	NULL,
};
/* clang-format on */
