/* Wine's heap searches its lists for each block. Here, every chunk holds blocks of one size. */
#include "quick.h"

#define GRAIN 16
#define LARGEST 8192
#define CHUNK (1 << 16)
#define CHUNKS (1 << 14)

static char *arena;
static size_t chunks_used;
static unsigned short block_size[CHUNKS];
static __declspec(thread) struct { void **freed; char *next, *end; } sizes[LARGEST / GRAIN + 1]; /* so there is no lock */

void open_heap(void) { arena = VirtualAlloc(NULL, (size_t)CHUNKS * CHUNK, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE); }

/* 0 for a block of the C runtime's, which gets what is large, and everything once the arena is full. */
static size_t size_of(void *block) {
    size_t chunk = (size_t)((char *)block - arena) / CHUNK;
    return arena && chunk < CHUNKS ? block_size[chunk] : 0;
}

static void *small_block(size_t size) {
    if (!arena || size > LARGEST) return NULL;
    size = size ? (size + GRAIN - 1) / GRAIN * GRAIN : GRAIN;
    __auto_type own = &sizes[size / GRAIN];
    void **block = own->freed;
    if (block) return own->freed = *block, block;
    if (own->end - own->next < (ptrdiff_t)size) {
        size_t chunk = __atomic_fetch_add(&chunks_used, 1, __ATOMIC_RELAXED);
        if (chunk >= CHUNKS) return NULL;
        own->end = (own->next = arena + chunk * CHUNK) + CHUNK;
        block_size[chunk] = size;
    }
    return (own->next += size) - size;
}

LPVOID QUICK(malloc)(size_t size) {
    void *block = small_block(size);
    return block ? block : malloc(size);
}

void QUICK(free)(void *block) {
    size_t size = size_of(block);
    if (!size) return free(block);
    *(void **)block = sizes[size / GRAIN].freed;
    sizes[size / GRAIN].freed = block;
}

LPVOID QUICK(realloc)(void *block, size_t wanted) {
    size_t size = size_of(block);
    if (!size) return block ? realloc(block, wanted) : quick_malloc(wanted);
    if (wanted <= size) return block;
    void *larger = quick_malloc(wanted);
    if (larger) memcpy(larger, block, size), quick_free(block);
    return larger;
}

size_t QUICK(_msize)(void *block) { return size_of(block) ? size_of(block) : _msize(block); }

LPVOID QUICK(_aligned_malloc)(size_t size, size_t alignment) {
    void *block = alignment <= GRAIN ? small_block(size) : NULL;
    return block ? block : _aligned_malloc(size, alignment);
}

void QUICK(_aligned_free)(void *block) { size_of(block) ? quick_free(block) : _aligned_free(block); }
