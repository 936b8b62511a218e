// The threads that share a copy. Any cooperative group will do, as will any other type with
// `thread_rank()` and `size()`. Those here need no header, and tell the compiler their size.
#pragma once

#include "ndcopy/device/detail/platform.cuh"

namespace ndcopy::device {

struct ThreadGroup {
  static NDCOPY_HOST_DEVICE constexpr unsigned thread_rank() { return 0; }
  static NDCOPY_HOST_DEVICE constexpr unsigned size() { return 1; }
};

/// The calling thread alone.
NDCOPY_HOST_DEVICE constexpr ThreadGroup this_thread() { return {}; }

#if defined(__CUDACC__) || defined(__HIP__)
template <unsigned Threads>
struct BlockGroup {
  static NDCOPY_DEVICE unsigned thread_rank() { return detail::rank_in_block(); }
  static NDCOPY_HOST_DEVICE constexpr unsigned size() { return Threads; }
  static NDCOPY_DEVICE void sync() { __syncthreads(); }
};

/// The calling block, of any shape. Traps unless it has exactly `Threads` threads.
template <unsigned Threads>
NDCOPY_DEVICE BlockGroup<Threads> this_block() {
  if (detail::block_size() != Threads) detail::trap();
  return {};
}
#endif

namespace detail {

template <class Group, class = void>
inline constexpr bool is_group = false;
template <class Group>
inline constexpr bool is_group<Group, Void<decltype(instance<const Group>().thread_rank()),
                                           decltype(instance<const Group>().size())>> = true;

/// The size of every group of this type, or 0 if it is known only at run time.
template <class Group, class = void>
inline constexpr int static_size = 0;
template <class Group>
inline constexpr int static_size<Group, If<(Group::size() > 0), void, int>> = Group::size();

/// Threads past this many do nothing, which keeps the indices of a static shape in an `int`.
inline constexpr U64 max_threads = U64{1} << 28;

/// A thread's place among those that share the work.
template <int StaticSize>
struct Team {
  static constexpr int static_size = StaticSize;
  U32 rank;
  U32 size;
  /// The team is only a part of the group.
  bool split;
};

/// Each thread has its own local memory and each block its own shared memory, so only those that
/// can reach `destination` share the work.
template <class Group>
NDCOPY_DEVICE Team<static_size<Group>> team_of(const Group& group, const void* destination) {
  constexpr U32 size = static_size<Group>;
  if constexpr (size == 1) {
    return {0, 1, false};
  } else if (is_local(destination)) {
    return {0, 1, true};
  } else if constexpr (size > 0) {
    // The remainder tells the compiler the rank's range.
    return {static_cast<U32>(group.thread_rank()) % size, size, false};
  } else {
#if defined(__CUDACC__) || defined(__HIP__)
    if (is_shared(destination) && group.size() > block_size()) {
      return {rank_in_block(), block_size(), true};
    }
#endif
    return {static_cast<U32>(smaller<U64>(group.thread_rank(), max_threads)),
            static_cast<U32>(smaller<U64>(group.size(), max_threads)), false};
  }
}

}  // namespace detail
}  // namespace ndcopy::device
