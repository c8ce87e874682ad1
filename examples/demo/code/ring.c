#include <stdbool.h>
#include <stddef.h>

enum { CAPACITY = 64 };

/* A queue of fixed size. The indices only grow; the remainder finds the slot. */
struct ring {
    int items[CAPACITY];
    size_t head, tail;
};

bool ring_push(struct ring *ring, int item) {
    if (ring->tail - ring->head == CAPACITY) {
        return false;
    }
    ring->items[ring->tail++ % CAPACITY] = item;
    return true;
}

bool ring_pop(struct ring *ring, int *item) {
    if (ring->head == ring->tail) {
        return false;
    }
    *item = ring->items[ring->head++ % CAPACITY];
    return true;
}
