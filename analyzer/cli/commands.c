/* commands.c: every command. */
#include "cli/command.h"

extern const struct ms_command ms_command_record;
extern const struct ms_command ms_command_report;
extern const struct ms_command ms_command_mmu;
extern const struct ms_command ms_command_locks;
extern const struct ms_command ms_command_passes;
extern const struct ms_command ms_command_plot;
extern const struct ms_command ms_command_export;
extern const struct ms_command ms_command_diff;
extern const struct ms_command ms_command_check;
extern const struct ms_command ms_command_help;

/* clang-format off */
const struct ms_command *const ms_commands[] = {
	&ms_command_record,
	&ms_command_report,
	&ms_command_mmu,
	&ms_command_locks,
	&ms_command_passes,
	&ms_command_plot,
	&ms_command_export,
	&ms_command_diff,
	&ms_command_check,
	&ms_command_help,
	NULL,
};
/* clang-format on */
