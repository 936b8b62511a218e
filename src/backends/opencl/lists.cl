// The OpenCL versions of the kernels in kernels/batch.hpp and kernels/indexed.hpp. Those files
// explain how they work.

#ifndef DST_BYTES

#define MOVE_AS(Word)                                                         \
  {                                                                           \
    Word values[loads_per_thread];                                            \
    UNROLL for (int u = 0; u < loads_per_thread; ++u) {                       \
      values[u] = 0;                                                          \
      if (wanted[u]) values[u] = *(global const Word*)(src_buffer + from[u]); \
    }                                                                         \
    UNROLL for (int u = 0; u < loads_per_thread; ++u) {                       \
      if (wanted[u]) *(global Word*)(dst_buffer + to[u]) = values[u];         \
    }                                                                         \
  }

INLINE void move_units(BUFFERS, uint width, const ulong* to, const ulong* from,
                       const bool* wanted) {
  if (width == 16) MOVE_AS(Bits16)
  else if (width == 8) MOVE_AS(Bits8)
  else if (width == 4) MOVE_AS(Bits4)
  else if (width == 2) MOVE_AS(Bits2)
  else MOVE_AS(Bits1)
}

#define EACH_TASK(thread, i)                                                        \
  EACH_THREAD(thread)                                                               \
  for (uint i = (BLOCK_INDEX * block_threads + thread) / task_threads; i < P.count; \
       i += BLOCK_COUNT * (block_threads / task_threads))
#define TASK(i) ((global const BatchTask*)(table + P.tasks))[(i) / P.warps_per_task.divisor]
#define FIRST_UNIT(thread, i, n) \
  ((i) % P.warps_per_task.divisor * task_threads * (n) + (thread) % task_threads)
#define UNIT_STEP(n) (P.warps_per_task.divisor * task_threads * (n))
#define SHAPE(task) ((global const BatchShape*)(table + P.shapes + (ulong)(task).shape * 8))
#define AXES(shape) ((global const WalkAxis*)((shape) + 1))

KERNEL batch_moves(BUFFERS, PARAMS(BatchParams), global const uchar* table) {
  EACH_TASK(thread, number) {
    const BatchTask task = TASK(number);
    const bool dense = task.shape == dense_task_shape;
    for (uint first = FIRST_UNIT(thread, number, loads_per_thread); first < task.count;
         first += UNIT_STEP(loads_per_thread)) {
      uint index[loads_per_thread];
      ulong to[loads_per_thread];
      ulong from[loads_per_thread];
      bool wanted[loads_per_thread];
      UNROLL for (int u = 0; u < loads_per_thread; ++u) {
        wanted[u] = first + u * task_threads < task.count;
        index[u] = task.first + first + u * task_threads;
        to[u] = task.dst + P.dst - P.dst_origin + (dense ? index[u] * 16UL : 0);
        from[u] = task.src + P.src - P.src_origin + (dense ? index[u] * 16UL : 0);
      }
      if (!dense) {
        WALK_ALONG(AXES(SHAPE(task)), SHAPE(task)->rank, loads_per_thread, index, to, from)
      }
      move_units(dst_buffer, src_buffer, dense ? 16 : SHAPE(task)->width, to, from, wanted);
    }
  }
}

KERNEL batch_generic(BUFFERS, PARAMS(BatchParams), global const uchar* table) {
  EACH_TASK(thread, number) {
    const BatchTask task = TASK(number);
    const ElementOp op = SHAPE(task)->op;
    for (uint unit = FIRST_UNIT(thread, number, 1); unit < task.count; unit += UNIT_STEP(1)) {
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

// Advances an offset by one side's index. If the index is out of range, this returns false, and
// reports it unless it is padding.
INLINE bool apply_index(global const uchar* buffer, IndexArray indices, uint position,
                        global uchar* fault, ulong* offset) {
  const long index = index_at(buffer, indices, position);
  *offset += (ulong)index * (ulong)indices.stride;
  if ((ulong)index < (ulong)indices.limit) return true;
  if (!indices.skips_negative || index >= 0) *(global long*)fault = index;
  return false;
}

#define INDEX_BUFFERS                                                                   \
  global const uchar *dst_indices, global const uchar *src_indices, global uchar *fault, \
      global const uchar *keys
#define APPLY_INDICES(position, to, from)                                        \
  (apply_index(dst_indices, P.dst_indices, position, fault + P.fault, &(to)) & \
   apply_index(src_indices, P.src_indices, position, fault + P.fault + 8, &(from)))
#define POSITION(position, unit) \
  uint rest = (unit);            \
  PEEL(P.inner, rest);           \
  const uint position = PEEL(P.positions, rest);

KERNEL indexed_moves(BUFFERS, PARAMS(IndexedParams), INDEX_BUFFERS) {
  EACH_THREAD(thread) {
    for (uint first = BLOCK_INDEX * block_threads * loads_per_thread + thread; first < P.count;
         first += BLOCK_COUNT * block_threads * loads_per_thread) {
      uint unit[loads_per_thread];
      ulong to[loads_per_thread];
      ulong from[loads_per_thread];
      bool wanted[loads_per_thread];
      UNROLL for (int u = 0; u < loads_per_thread; ++u) {
        unit[u] = first + u * block_threads;
        to[u] = P.dst;
        from[u] = P.src;
        POSITION(position, unit[u])
        wanted[u] = unit[u] < P.count && APPLY_INDICES(position, to[u], from[u]);
      }
      WALK(loads_per_thread, unit, to, from)
      NO_UNROLL for (uint word = 1; word <= P.words; ++word) {
        UNROLL for (int u = 0; u < loads_per_thread; ++u) {
          uint rest = first + u * block_threads;
          if (word > 1 && word == P.words)
            wanted[u] &= PEEL(P.axes[0].extent, rest) < P.whole_units;
        }
        move_units(dst_buffer, src_buffer, P.width, to, from, wanted);
        UNROLL for (int u = 0; u < loads_per_thread; ++u) {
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
    for (uint unit = BLOCK_INDEX * block_threads + thread; unit < P.count;
         unit += BLOCK_COUNT * block_threads) {
      POSITION(place, unit)
      const ulong run = KEY(place) >> position_bits;
      if (P.in_order && place > 0 && KEY(place - 1) >> position_bits == run) continue;
      const uint end = P.in_order ? P.positions.divisor : place + 1;
      for (uint turn = place; turn < end && KEY(turn) >> position_bits == run; ++turn) {
        const uint position = P.in_order ? (uint)KEY(turn) % (1U << position_bits) : turn;
        uint index[1] = {unit + (position - place) * P.inner.divisor};
        ulong to[1] = {P.dst};
        ulong from[1] = {P.src};
        WALK(1, index, to, from)
        if (APPLY_INDICES(position, to[0], from[0]))
          apply_generic(dst_buffer, src_buffer, op, to[0], from[0]);
      }
    }
  }
}

// The keys are in the destination's buffer, and the indices in the source's.
KERNEL sort(BUFFERS, PARAMS(SortParams)) {
  global ulong* const keys = (global ulong*)(dst_buffer + P.keys);
  for (uint part = BLOCK_INDEX; part < P.blocks; part += BLOCK_COUNT) {
    const uint first_pair = part * sort_pairs_per_block;
    const uint filled =
        P.indices.width != 0 ? min(2 * (first_pair + sort_pairs_per_block), P.count) : 0;
    for (uint i = 2 * first_pair + get_local_id(0); i < filled; i += GROUP_SIZE) {
      keys[i] = (ulong)index_at(src_buffer, P.indices, i) << position_bits | i;
    }
    for (uint size = P.first_size; size <= P.last_size; size *= 2) {
      for (uint apart = min(size / 2, P.farthest); apart >= P.nearest; apart /= 2) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        for (uint pair = first_pair + get_local_id(0); pair < first_pair + sort_pairs_per_block;
             pair += GROUP_SIZE) {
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
