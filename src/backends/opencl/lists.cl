// The structs of kernels/list_params.hpp and the kernels of kernels/batch.hpp and
// kernels/indexed.hpp, which say how they work.

#ifndef DST_BYTES

#define DENSE_TASK (~0U)

typedef struct {
  ulong dst, src;
  uint first, count, shape, unused;
} BatchTask;

typedef struct {
  int rank;
  uint width;
  ElementOp op;
} BatchShape;

typedef struct {
  ulong dst, src, dst_origin, src_origin, tasks, shapes;
  uint count;
} BatchParams;

typedef struct {
  ulong first;
  long step, limit, stride;
  uint width;
} IndexArray;

typedef struct {
  ulong dst, src, keys, fault;
  uint count, width, words, whole_units;
  Divider inner, positions;
  int rank;
  uchar in_order;
  IndexArray dst_indices, src_indices;
  ElementOp op;
  WalkAxis axes[LAUNCH_AXES];
} IndexedParams;

typedef struct {
  ulong keys;
  uint count, blocks, first_size, last_size, farthest, nearest;
  IndexArray indices;
} SortParams;

typedef char list_sizes_match_the_host[sizeof(BatchParams) == BATCH_PARAMS_BYTES &&
                                               sizeof(BatchShape) == BATCH_SHAPE_BYTES &&
                                               sizeof(IndexedParams) == INDEXED_PARAMS_BYTES &&
                                               sizeof(SortParams) == SORT_PARAMS_BYTES
                                           ? 1
                                           : -1];

#define MOVE_AS(Word)                                                      \
  {                                                                        \
    Word values[LOADS];                                                    \
    UNROLL for (int u = 0; u < LOADS; ++u) {                               \
      values[u] = 0;                                                       \
      if (wanted[u]) values[u] = *(global const Word*)(src_buffer + from[u]); \
    }                                                                      \
    UNROLL for (int u = 0; u < LOADS; ++u) {                               \
      if (wanted[u]) *(global Word*)(dst_buffer + to[u]) = values[u];      \
    }                                                                      \
  }

INLINE void move_units(BUFFERS, uint width, const ulong* to, const ulong* from, const bool* wanted) {
  if (width == 16) MOVE_AS(Bits16)
  else if (width == 8) MOVE_AS(Bits8)
  else if (width == 4) MOVE_AS(Bits4)
  else if (width == 2) MOVE_AS(Bits2)
  else MOVE_AS(Bits1)
}

#define EACH_TASK(thread, i)                                                        \
  EACH_THREAD(thread)                                                               \
  for (uint i = (BLOCK_INDEX * BLOCK_THREADS + thread) / TASK_THREADS; i < P.count; \
       i += BLOCK_COUNT * (BLOCK_THREADS / TASK_THREADS))
#define TASK(i) ((global const BatchTask*)(table + P.tasks))[i]
#define SHAPE(task) ((global const BatchShape*)(table + P.shapes + (ulong)(task).shape * 8))
#define AXES(shape) ((global const WalkAxis*)((shape) + 1))

KERNEL batch_moves(BUFFERS, PARAMS(BatchParams), global const uchar* table) {
  EACH_TASK(thread, number) {
    const BatchTask task = TASK(number);
    const bool dense = task.shape == DENSE_TASK;
    for (uint first = thread % TASK_THREADS; first < task.count; first += TASK_THREADS * LOADS) {
      uint index[LOADS];
      ulong to[LOADS];
      ulong from[LOADS];
      bool wanted[LOADS];
      UNROLL for (int u = 0; u < LOADS; ++u) {
        wanted[u] = first + u * TASK_THREADS < task.count;
        index[u] = task.first + first + u * TASK_THREADS;
        to[u] = task.dst + P.dst - P.dst_origin + (dense ? index[u] * 16UL : 0);
        from[u] = task.src + P.src - P.src_origin + (dense ? index[u] * 16UL : 0);
      }
      if (!dense) {
        WALK_ALONG(AXES(SHAPE(task)), SHAPE(task)->rank, LOADS, index, to, from)
      }
      move_units(dst_buffer, src_buffer, dense ? 16 : SHAPE(task)->width, to, from, wanted);
    }
  }
}

KERNEL batch_generic(BUFFERS, PARAMS(BatchParams), global const uchar* table) {
  EACH_TASK(thread, number) {
    const BatchTask task = TASK(number);
    const ElementOp op = SHAPE(task)->op;
    for (uint unit = thread % TASK_THREADS; unit < task.count; unit += TASK_THREADS) {
      uint index[1] = {task.first + unit};
      ulong to[1] = {task.dst + P.dst - P.dst_origin};
      ulong from[1] = {task.src + P.src - P.src_origin};
      WALK_ALONG(AXES(SHAPE(task)), SHAPE(task)->rank, 1, index, to, from)
      apply_generic(dst_buffer, src_buffer, op, to[0], from[0]);
    }
  }
}

INLINE long index_at(global const uchar* buffer, IndexArray indices, uint position) {
  if (indices.width == 0) return 0;
  global const uchar* const at = buffer + (indices.first + position * (ulong)indices.step);
  return indices.width == 4 ? *(global const int*)at : *(global const long*)at;
}

// Moves an offset by one side's index, or reports that it is out of range and returns false.
INLINE bool follow(global const uchar* buffer, IndexArray indices, uint position, global uchar* fault,
                   ulong* offset) {
  const long index = index_at(buffer, indices, position);
  *offset += (ulong)index * (ulong)indices.stride;
  if ((ulong)index < (ulong)indices.limit) return true;
  *(global long*)fault = index;
  return false;
}

#define INDEX_BUFFERS \
  global const uchar *dst_indices, global const uchar *src_indices, global uchar *fault, global const uchar *keys
#define FOLLOW(position, to, from)                                       \
  (follow(dst_indices, P.dst_indices, position, fault + P.fault, &(to)) & \
   follow(src_indices, P.src_indices, position, fault + P.fault + 8, &(from)))
#define POSITION(position, unit) \
  uint rest = (unit);            \
  PEEL(P.inner, rest);           \
  const uint position = PEEL(P.positions, rest);

KERNEL indexed_moves(BUFFERS, PARAMS(IndexedParams), INDEX_BUFFERS) {
  EACH_THREAD(thread) {
    for (uint first = BLOCK_INDEX * BLOCK_THREADS * LOADS + thread; first < P.count;
         first += BLOCK_COUNT * BLOCK_THREADS * LOADS) {
      uint unit[LOADS];
      ulong to[LOADS];
      ulong from[LOADS];
      bool wanted[LOADS];
      UNROLL for (int u = 0; u < LOADS; ++u) {
        unit[u] = first + u * BLOCK_THREADS;
        to[u] = P.dst;
        from[u] = P.src;
        POSITION(position, unit[u])
        wanted[u] = unit[u] < P.count && FOLLOW(position, to[u], from[u]);
      }
      WALK(LOADS, unit, to, from)
      NO_UNROLL for (uint word = 1; word <= P.words; ++word) {
        UNROLL for (int u = 0; u < LOADS; ++u) {
          uint rest = first + u * BLOCK_THREADS;
          if (word > 1 && word == P.words) wanted[u] &= PEEL(P.axes[0].extent, rest) < P.whole_units;
        }
        move_units(dst_buffer, src_buffer, P.width, to, from, wanted);
        UNROLL for (int u = 0; u < LOADS; ++u) {
          to[u] += (ulong)P.axes[0].extent.divisor * P.width;
          from[u] += (ulong)P.axes[0].extent.divisor * P.width;
        }
      }
    }
  }
}

#define KEY(i) (P.in_order ? ((global const ulong*)(keys + P.keys))[i] : 0)

KERNEL indexed_generic(BUFFERS, PARAMS(IndexedParams), INDEX_BUFFERS) {
  const ElementOp op = P.op;
  EACH_THREAD(thread) {
    for (uint unit = BLOCK_INDEX * BLOCK_THREADS + thread; unit < P.count;
         unit += BLOCK_COUNT * BLOCK_THREADS) {
      POSITION(place, unit)
      const ulong run = KEY(place) >> POSITION_BITS;
      if (P.in_order && place > 0 && KEY(place - 1) >> POSITION_BITS == run) continue;
      const uint end = P.in_order ? P.positions.divisor : place + 1;
      for (uint turn = place; turn < end && KEY(turn) >> POSITION_BITS == run; ++turn) {
        const uint position = P.in_order ? (uint)KEY(turn) % (1U << POSITION_BITS) : turn;
        uint index[1] = {unit + (position - place) * P.inner.divisor};
        ulong to[1] = {P.dst};
        ulong from[1] = {P.src};
        WALK(1, index, to, from)
        if (FOLLOW(position, to[0], from[0])) apply_generic(dst_buffer, src_buffer, op, to[0], from[0]);
      }
    }
  }
}

// The keys are in the destination's buffer, and the indices in the source's.
KERNEL sort(BUFFERS, PARAMS(SortParams)) {
  global ulong* const keys = (global ulong*)(dst_buffer + P.keys);
  for (uint part = BLOCK_INDEX; part < P.blocks; part += BLOCK_COUNT) {
    const uint first_pair = part * SORT_PAIRS;
    const uint filled = P.indices.width != 0 ? min(2 * (first_pair + SORT_PAIRS), P.count) : 0;
    for (uint i = 2 * first_pair + get_local_id(0); i < filled; i += GROUP_SIZE) {
      keys[i] = (ulong)index_at(src_buffer, P.indices, i) << POSITION_BITS | i;
    }
    for (uint size = P.first_size; size <= P.last_size; size *= 2) {
      for (uint apart = min(size / 2, P.farthest); apart >= P.nearest; apart /= 2) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        for (uint pair = first_pair + get_local_id(0); pair < first_pair + SORT_PAIRS; pair += GROUP_SIZE) {
          const uint low = 2 * pair - (pair & (apart - 1));
          const uint high = low ^ (2 * apart == size ? size - 1 : apart);
          if (high >= P.count) continue;
          const ulong a = keys[low];
          const ulong b = keys[high];
          keys[low] = min(a, b);
          keys[high] = max(a, b);
        }
      }
    }
  }
}

#endif
