/* rules.c: the rule of an ordinary x86-64 frame, from its module's .eh_frame. Unlike libunwind,
 * this takes no lock and little stack, so it needs no system call to block signals. */
#include "unwind/cfi.h"

#ifdef MS_X86_64

#include <dlfcn.h>
#include <string.h>

#include "core/elf.h"

enum {
	BP = 6, /* DWARF's numbers of registers */
	SP = 7,
	IP = 16,
	WORD = sizeof(uintptr_t),
	REMEMBERED_ROWS = 4,
	BELOW_BP = -1, /* in place of a register: the word at some distance below bp */
	EXPRESSION = -2,
	OP_BREG0 = 0x70,
	OP_DEREF = 0x06,
	PC_RELATIVE_32 = 0x1b /* the encoding of addresses that compilers use */
};

/* A read past its end gives zeroes and marks it. */
struct cursor {
	const unsigned char *at, *end;
	bool failed;
};

static struct cursor take_bytes(struct cursor *from, uint64_t size)
{
	from->failed |= size > (size_t)(from->end - from->at);
	const unsigned char *start = from->at;
	from->at = from->failed ? from->end : start + size;
	return (struct cursor){ start, from->failed ? start : from->at, from->failed };
}

static uint32_t take_fixed(struct cursor *from, size_t size)
{
	struct cursor bytes = take_bytes(from, size);
	uint32_t value = 0;
	while (bytes.end > bytes.at)
		value = value << 8 | *--bytes.end;
	return value;
}

static int64_t take_leb(struct cursor *from, bool is_signed)
{
	uint64_t value = 0, byte;
	unsigned shift = 0;
	do {
		byte = take_fixed(from, 1);
		value |= (byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 56);
	return (int64_t)(is_signed && byte & 0x40 ? value | UINT64_MAX << shift : value);
}

/* The body of a CIE or an FDE. */
static struct cursor record_at(const struct link_map *module, const unsigned char *at)
{
	struct cursor rest = { at, at + ms_elf_readable_size(module, (uintptr_t)at), false };
	return take_bytes(&rest, take_fixed(&rest, 4));
}

enum place {
	UNCHANGED,
	ON_STACK,
	AT_BP,
	UNDEFINED,
	ELSEWHERE
};

struct row {
	int32_t base, offset; /* of the frame's address */
	int32_t distance;     /* for BELOW_BP */
	struct saved_register {
		enum place place;
		int32_t offset;
	} bp, sp, ip, other;
};

struct table {
	uintptr_t location, pc;
	int64_t code_unit, data_unit;
	size_t depth;
	struct row now, first, remembered[REMEMBERED_ROWS];
};

static struct saved_register *column(struct row *row, int64_t number)
{
	return number == BP   ? &row->bp
	       : number == SP ? &row->sp
	       : number == IP ? &row->ip
			      : &row->other;
}

static void save(struct table *table, int64_t number, enum place place, int64_t units)
{
	*column(&table->now, number) =
		(struct saved_register){ place, (int32_t)(units * table->data_unit) };
}

static void restore(struct table *table, int64_t number)
{
	*column(&table->now, number) = *column(&table->first, number);
}

static struct cursor take_expression(struct cursor *program)
{
	return take_bytes(program, (uint64_t)take_leb(program, false));
}

static bool is_bp_itself(struct cursor expression)
{
	return take_fixed(&expression, 1) == OP_BREG0 + BP && take_leb(&expression, true) == 0 &&
	       expression.at == expression.end && !expression.failed;
}

static void define_by_expression(struct row *row, struct cursor expression)
{
	bool is_from_bp = take_fixed(&expression, 1) == OP_BREG0 + BP;
	int64_t distance = take_leb(&expression, true);
	bool is_word = is_from_bp && take_fixed(&expression, 1) == OP_DEREF &&
		       expression.at == expression.end && distance == (int16_t)distance;
	row->base = is_word ? BELOW_BP : EXPRESSION;
	row->distance = is_word ? (int32_t)-distance : 0;
}

/* The instructions whose first operand is a register. */
static bool describe_register(struct table *table, unsigned code, struct cursor *program)
{
	int64_t number = take_leb(program, false);
	switch (code) {
	case 0x05: /* offset_extended */
	case 0x11: /* offset_extended_sf */
		save(table, number, ON_STACK, take_leb(program, code == 0x11));
		return true;
	case 0x06: /* restore_extended */
		restore(table, number);
		return true;
	case 0x07: /* undefined */
	case 0x08: /* same_value */
		save(table, number, code == 0x07 ? UNDEFINED : UNCHANGED, 0);
		return true;
	case 0x09: /* register */
	case 0x14: /* val_offset */
	case 0x15: /* val_offset_sf */
		save(table, number, ELSEWHERE, take_leb(program, false));
		return true;
	case 0x10: /* expression */
	case 0x16: /* val_expression */
		save(table, number,
		     is_bp_itself(take_expression(program)) && code == 0x10 ? AT_BP : ELSEWHERE, 0);
		return true;
	case 0x0c: /* def_cfa */
		table->now.offset = (int32_t)take_leb(program, false);
		table->now.base = (int32_t)number;
		return true;
	case 0x0d: /* def_cfa_register */
		table->now.base = (int32_t)number;
		return true;
	default:
		return false;
	}
}

static void advance(struct table *table, uint32_t units)
{
	table->location += units * (uintptr_t)table->code_unit;
}

static bool take_instruction(struct table *table, struct cursor *program)
{
	unsigned code = take_fixed(program, 1), operand = code & 0x3f;
	switch (code & 0xc0 ?: code) {
	case 0x00: /* nop */
		return true;
	case 0x40: /* advance_loc */
		advance(table, operand);
		return true;
	case 0x02: /* advance_loc1, 2 and 4 */
	case 0x03:
	case 0x04:
		advance(table, take_fixed(program, 1U << (code - 2)));
		return true;
	case 0x80: /* offset */
		save(table, operand, ON_STACK, take_leb(program, false));
		return true;
	case 0xc0: /* restore */
		restore(table, operand);
		return true;
	case 0x0a: /* remember_state */
		table->remembered[table->depth % REMEMBERED_ROWS] = table->now;
		return table->depth++ < REMEMBERED_ROWS;
	case 0x0b: /* restore_state */
		table->now = table->remembered[(table->depth - 1) % REMEMBERED_ROWS];
		return table->depth-- > 0;
	case 0x0e: /* def_cfa_offset */
		table->now.offset = (int32_t)take_leb(program, false);
		return true;
	case 0x0f: /* def_cfa_expression */
		define_by_expression(&table->now, take_expression(program));
		return true;
	case 0x2e: /* GNU_args_size */
		take_leb(program, false);
		return true;
	default:
		return describe_register(table, code, program);
	}
}

static bool run(struct table *table, struct cursor program)
{
	while (program.at < program.end && table->location <= table->pc)
		if (!take_instruction(table, &program))
			return false;
	return !program.failed;
}

/* Leaves the cursor at the instructions. False for a signal frame, and for what is unusual. */
static bool read_cie(struct table *table, struct cursor *cie)
{
	if (take_fixed(cie, 4) != 0 || take_fixed(cie, 1) != 1 || take_fixed(cie, 1) != 'z')
		return false;
	struct cursor letters = *cie;
	while (take_fixed(cie, 1))
		;
	table->code_unit = take_leb(cie, false);
	table->data_unit = take_leb(cie, true);
	bool usual = take_fixed(cie, 1) == IP, has_encoding = false;
	struct cursor data = take_bytes(cie, (uint64_t)take_leb(cie, false));
	for (uint32_t letter; usual && (letter = take_fixed(&letters, 1));) {
		uint32_t encoding = take_fixed(&data, 1);
		if (letter == 'P') /* a personality routine's address, of 4 bytes or 8 */
			take_bytes(&data, (encoding & 7) == 3 ? 4 : 8);
		has_encoding |= letter == 'R' && encoding == PC_RELATIVE_32;
		usual = letter == 'P' || letter == 'L' || letter == 'R';
	}
	return usual && has_encoding && !data.failed;
}

/* The FDE of the last function that begins at or before `pc`, or NULL. */
static const unsigned char *search(const struct dl_find_object *module, uintptr_t pc)
{
	const int32_t *header = module->dlfo_eh_frame;
	size_t size =
		ms_elf_readable_size(module->dlfo_link_map, (uintptr_t)header) / sizeof *header;
	if (size < 3 || (uint32_t)header[0] != MS_USUAL_EH_FRAME_HEADER ||
	    (uint32_t)header[2] > (size - 3) / 2)
		return NULL;
	const int32_t *pairs = header + 3;
	size_t low = 0, high = (uint32_t)header[2];
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (pairs[2 * middle] <= (intptr_t)(pc - (uintptr_t)header))
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (const unsigned char *)header + pairs[2 * low - 1] : NULL;
}

static struct ms_frame_rule rule_of(const struct row *row)
{
	if (row->ip.place == UNDEFINED)
		return (struct ms_frame_rule){ .kind = MS_FRAME_OUTERMOST };
	bool is_called =
		row->ip.place == ON_STACK && row->ip.offset == -WORD && row->sp.place == UNCHANGED;
	if (is_called && row->base == BELOW_BP && row->distance > 0 && row->bp.place == AT_BP)
		return (struct ms_frame_rule){ MS_FRAME_REALIGNED,
					       .frame_size = (uintptr_t)row->distance };
	bool saves_bp = row->bp.place == ON_STACK;
	if (!is_called || (row->base != SP && row->base != BP) || row->offset <= 0 ||
	    row->bp.place == ELSEWHERE || row->bp.place == AT_BP ||
	    (saves_bp && row->bp.offset >= 0))
		return (struct ms_frame_rule){ .kind = MS_FRAME_COMPLEX };
	return (struct ms_frame_rule){ row->base == SP ? MS_FRAME_FROM_SP : MS_FRAME_FROM_BP,
				       (uintptr_t)row->offset,
				       saves_bp ? (uintptr_t) - (intptr_t)row->bp.offset : 0,
				       false };
}

struct ms_frame_rule ms_cfi_rule(uintptr_t pc)
{
	/* Generated code has no table, but may keep a frame pointer. */
	static const struct ms_frame_rule guess = { MS_FRAME_FROM_BP, 2 * sizeof pc, 2 * sizeof pc,
						    .guessed = true },
					  complex = { .kind = MS_FRAME_COMPLEX };
	struct dl_find_object module;
	const unsigned char *found =
		_dl_find_object(ms_pointer(pc), &module) == 0 ? search(&module, pc) : NULL;
	if (!found)
		return guess;
	struct cursor fde = record_at(module.dlfo_link_map, found);
	const unsigned char *link = fde.at;
	struct cursor cie = record_at(module.dlfo_link_map, link - take_fixed(&fde, 4));
	struct table table = { .pc = pc, .location = (uintptr_t)fde.at };
	if (!read_cie(&table, &cie))
		return complex;
	table.location += (uintptr_t)(intptr_t)(int32_t)take_fixed(&fde, 4);
	if (pc - table.location >= take_fixed(&fde, 4))
		return guess;
	take_bytes(&fde, (uint64_t)take_leb(&fde, false));
	if (!run(&table, cie))
		return complex;
	table.first = table.now;
	return run(&table, fde) ? rule_of(&table.now) : complex;
}

#endif
