/* help.h: the help, made from the tables of commands, options and formats. */
#ifndef MS_CLI_HELP_H
#define MS_CLI_HELP_H

#include <stdio.h>

#include "cli/command.h"

void ms_help_print_overview(FILE *out);
void ms_help_print_command(FILE *out, const struct ms_command *command);

#endif
