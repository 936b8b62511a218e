#include "host/elements.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "host/pieces.hpp"
#include "host/simd.hpp"

namespace ndcopy::detail {
namespace {

/// The size of each of the two buffers of a conversion. Both stay in the first-level cache.
constexpr int64_t buffer_bytes = 4 * kib;
/// From this length on, the widest vectors fill a run faster than their call costs.
constexpr int64_t min_filled_run_bytes = 1 * kib;

/// Within a deeper nest of loops, the compiler would keep these loops' counters on the stack.
template <class Run>
[[gnu::noinline]] void run_matrix(const Axis& inner_axis, const Axis& outer_axis, uintptr_t to,
                                  uintptr_t from, Run run) {
  // The compiler knows that the stores cannot change local copies.
  const Axis inner = inner_axis;
  const Axis outer = outer_axis;
  for (int64_t left = outer.extent; left > 0; --left, to += outer.dst, from += outer.src) {
    run(to, from, inner);
  }
}

/// Calls `run(dst, src, inner)` for each index of all the axes but the first, which is `inner`.
template <class Run>
void for_each_run(std::span<const Axis> axes, uintptr_t dst, uintptr_t src, Run run) {
  static constexpr Axis none{1, 0, 0};
  const Axis& inner = axes.empty() ? none : axes[0];
  const Axis& outer = axes.size() < 2 ? none : axes[1];
  // A small matrix cannot afford to set up the general walk.
  if (axes.size() <= 2) return run_matrix(inner, outer, dst, src, run);
  for_each_offset(axes.subspan(2), 0, 0, [&](int64_t to, int64_t from) {
    run_matrix(inner, outer, dst + to, src + from, run);
  });
}

/// Writes one `T` of the source all along each dense run, which has at least a vector's bytes.
template <class T>
void repeat_along_runs(std::span<const Axis> axes, uintptr_t dst, uintptr_t src) {
  const int64_t run = axes[0].extent * int64_t{sizeof(T)};
  if (run >= min_filled_run_bytes && address_bits(axes, Side::dst, dst) % sizeof(T) == 0) {
    return for_each_run(
        axes, dst, src,
        [run, fill = simd_loops().fill](uintptr_t to, uintptr_t from, const Axis& /*inner*/) {
          T value;
          std::memcpy(&value, reinterpret_cast<const void*>(from), sizeof(T));
          if constexpr (sizeof(T) == 1) {
            std::memset(reinterpret_cast<void*>(to), value, static_cast<size_t>(run));
          } else {
            std::array<T, cache_line / sizeof(T)> line;
            line.fill(value);
            fill(reinterpret_cast<std::byte*>(to), reinterpret_cast<const std::byte*>(line.data()),
                 run);
          }
        });
  }
  for_each_run(axes, dst, src, [](uintptr_t to, uintptr_t from, const Axis& inner) {
    T value;
    std::memcpy(&value, reinterpret_cast<const void*>(from), sizeof(T));
    std::array<T, vector_bytes / sizeof(T)> vector;
    vector.fill(value);
    const uintptr_t last = to + inner.extent * sizeof(T) - vector_bytes;
#pragma GCC unroll 4
    for (; to < last; to += vector_bytes) {
      std::memcpy(reinterpret_cast<void*>(to), vector.data(), vector_bytes);
    }
    std::memcpy(reinterpret_cast<void*>(last), vector.data(), vector_bytes);
  });
}

/// Whether all results along the axis are the same, so that one is converted and then repeated.
bool is_converted_once(const Axis& axis, bool reads_dst) { return axis.src == 0 && !reads_dst; }

/// The moves between the arrays and the dense buffers, for blocks of one shape.
class BlockMoves {
 public:
  /// The block has the layout's first `rank` axes, and `length` indices of the next.
  BlockMoves(const Layout& layout, int rank, int64_t length, bool reads_dst) {
    gather_.dst_size = gather_.src_size = layout.src_size;
    scatter_.dst_size = scatter_.src_size = layout.dst_size;
    for (int k = 0; k <= rank && k < layout.rank; ++k) {
      const Axis& a = layout.axis[k];
      const int64_t extent = k < rank ? a.extent : length;
      if (is_converted_once(a, reads_dst)) {
        scatter_.push({extent, a.dst, 0});
        continue;
      }
      gather_.push({extent, count_ * layout.src_size, a.src});
      scatter_.push({extent, a.dst, count_ * layout.dst_size});
      count_ *= extent;
    }
    for (Layout* const move : {&gather_, &scatter_}) {
      simplify(*move);
      split_into_bytes(*move);
    }
    if (!reads_dst) return;
    Layout& fetch = fetch_old_.emplace(scatter_);
    std::swap(fetch.dst_offset, fetch.src_offset);
    for (Axis& a : fetch.axes()) std::swap(a.dst, a.src);
  }

  /// Converts the block whose first elements are at these addresses. A side that is one dense run
  /// needs no buffer.
  void run(const Converter& converter, std::byte* dst, const std::byte* src) const {
    alignas(cache_line) std::byte gathered[buffer_bytes];
    alignas(cache_line) std::byte converted[buffer_bytes];
    if (!gather_.outer_axes().empty()) {
      move_pieces(gather_, gathered, src);
      src = gathered;
    }
    if (scatter_.outer_axes().empty()) return converter(dst, src, count_);
    if (fetch_old_) move_pieces(*fetch_old_, converted, dst);
    converter(converted, src, count_);
    move_pieces(scatter_, dst, converted);
  }

 private:
  Layout gather_;
  Layout scatter_;
  std::optional<Layout> fetch_old_;
  int64_t count_ = 1;
};

}  // namespace

void move_pieces(const Layout& bytes, std::byte* dst, const std::byte* src) {
  const std::span<const Axis> axes = bytes.outer_axes();
  const int64_t width = bytes.row_length();
  const uintptr_t first_dst = address_of(dst) + bytes.dst_offset;
  const uintptr_t first_src = address_of(src) + bytes.src_offset;
  if (repeating_run_bytes(bytes) >= vector_bytes) {
    if (width == 1) return repeat_along_runs<U8>(axes, first_dst, first_src);
    if (width == 2) return repeat_along_runs<U16>(axes, first_dst, first_src);
    if (width == 4) return repeat_along_runs<U32>(axes, first_dst, first_src);
    if (width == 8) return repeat_along_runs<U64>(axes, first_dst, first_src);
  }
  with_piece_mover(width, [&](auto move) {
    for_each_run(axes, first_dst, first_src, [=](uintptr_t to, uintptr_t from, const Axis& inner) {
      const auto step = [&] {
        move(reinterpret_cast<std::byte*>(to), reinterpret_cast<const std::byte*>(from));
        to += inner.dst;
        from += inner.src;
      };
      int64_t left = inner.extent;
      for (; left >= 4; left -= 4) step(), step(), step(), step();
      for (; left > 0; --left) step();
    });
  });
}

void convert_in_blocks(const Layout& layout, const Converter& converter, std::byte* dst,
                       const std::byte* src) {
  int64_t room = buffer_bytes / std::max(layout.dst_size, layout.src_size);
  int whole = 0;
  for (; whole < layout.rank; ++whole) {
    if (is_converted_once(layout.axis[whole], converter.reads_dst())) continue;
    if (layout.axis[whole].extent > room) break;
    room /= layout.axis[whole].extent;
  }
  const BlockMoves full{layout, whole, room, converter.reads_dst()};
  if (whole == layout.rank) {
    return full.run(converter, dst + layout.dst_offset, src + layout.src_offset);
  }
  const Axis cut = layout.axis[whole];
  const int64_t in_full_blocks = round_down(cut.extent, room);
  std::optional<BlockMoves> last;
  if (in_full_blocks < cut.extent) {
    last.emplace(layout, whole, cut.extent - in_full_blocks, converter.reads_dst());
  }
  for_each_offset(layout.axes().subspan(whole + 1), layout.dst_offset, layout.src_offset,
                  [&](int64_t to, int64_t from) {
                    const auto run_at = [&](const BlockMoves& block, int64_t i) {
                      block.run(converter, dst + (to + i * cut.dst), src + (from + i * cut.src));
                    };
                    for (int64_t i = 0; i < in_full_blocks; i += room) run_at(full, i);
                    if (last) run_at(*last, in_full_blocks);
                  });
}

void shift_rows(const Layout& bytes, std::byte* dst, const std::byte* src) {
  Layout walk = bytes;
  const int64_t length = bytes.row_length();
  const auto distance = static_cast<int64_t>((address_of(dst) + bytes.dst_offset) -
                                             (address_of(src) + bytes.src_offset));
  // The walk starts at the end towards which the array moves, so no row is overwritten unread.
  for (Axis& a : walk.axes().subspan(bytes.has_rows() ? 1 : 0)) {
    if (distance < 0) break;
    walk.dst_offset += (a.extent - 1) * a.dst;
    walk.src_offset += (a.extent - 1) * a.src;
    a = {a.extent, -a.dst, -a.src};
  }
  if (std::abs(distance) >= length) return move_pieces(walk, dst, src);
  for_each_offset(walk.outer_axes(), walk.dst_offset, walk.src_offset,
                  [&](int64_t to, int64_t from) {
                    std::memmove(dst + to, src + from, static_cast<size_t>(length));
                  });
}

}  // namespace ndcopy::detail
