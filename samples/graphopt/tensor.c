#include "tensor.h"

#include <string.h>

#include "heap.h"

const char *const element_names[ELEMENT_COUNT] = { "none", "f32", "i8", "resource" };

static struct tensor *tensor_new(struct type type)
{
	struct tensor *tensor =
		heap_allocate_plain(sizeof *tensor + type_size(type) * sizeof(float));
	tensor->type = type;
	return tensor;
}

struct tensor *tensor_filled(struct type type, float value)
{
	struct tensor *tensor = tensor_new(type);
	for (int i = 0; i < type_size(type); i++)
		tensor->values[i] = value;
	return tensor;
}

struct tensor *tensor_random(struct type type, float low, float high, uint64_t *random)
{
	struct tensor *tensor = tensor_new(type);
	for (int i = 0; i < type_size(type); i++)
		tensor->values[i] = low + (high - low) * (float)random_draw(random) * 0x1p-32F;
	return tensor;
}

struct tensor *tensor_copy(const struct tensor *tensor)
{
	return memcpy(tensor_new(tensor->type), tensor, tensor_bytes(tensor));
}

size_t tensor_bytes(const struct tensor *tensor)
{
	return sizeof *tensor + type_size(tensor->type) * sizeof(float);
}

/* The high half of a linear congruential generator, with Knuth's constants. */
uint32_t random_draw(uint64_t *random)
{
	*random = *random * 6364136223846793005U + 1442695040888963407U;
	return *random >> 32;
}
