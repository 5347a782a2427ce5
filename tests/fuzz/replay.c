/* replay.c: a main for fuzz targets, so that any compiler can run them over their seeds.
 * A target that is linked with libFuzzer takes its main from there instead.
 */
#include <stdio.h>
#include <sys/stat.h>

#include "fuzz/fuzz.h"

/* The buffer is exactly as large as the file, so that a sanitizer sees a read past its end. */
static bool replay(const char *path)
{
	FILE *file = fopen(path, "rb");
	if (!file)
		return false;
	struct stat status;
	size_t size = fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;
	MS_AUTO_FREE uint8_t *data = malloc(size ?: 1);
	bool whole = data && fread(data, 1, size, file) == size;
	fclose(file);
	if (whole)
		LLVMFuzzerTestOneInput(data, size);
	return whole;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		printf("%s\n", argv[i]);
		fflush(stdout);
		if (!replay(argv[i])) {
			perror(argv[i]);
			return EXIT_FAILURE;
		}
	}
	return EXIT_SUCCESS;
}
