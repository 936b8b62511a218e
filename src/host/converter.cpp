// A plain conversion takes one vectorised pass. Any other operation takes a chain of such passes
// over a block.
#include "host/converter.hpp"

#include <algorithm>
#include <cstring>

namespace ndcopy::detail {
namespace {

RowFunction conversion(Kind dst, Kind src) {
  return number_loops(src).convert_to[static_cast<size_t>(dst)];
}

/// Returns the type in which the operation combines, or the source's type if it does not combine.
Kind middle_kind(const ElementOp& op) {
  const bool complex = is_complex_number(op.dst);
  switch (op.combination.arithmetic) {
    case Arithmetic::integer: return op.dst;
    case Arithmetic::f32: return complex ? Kind::c64 : Kind::f32;
    case Arithmetic::f64: return complex ? Kind::c128 : Kind::f64;
    default: return op.src;
  }
}

int64_t min_row_of_one_pass(const ElementOp& op) {
  // Most loops of the narrow floats make two passes of their own.
  for (const Kind kind : {op.dst, op.src}) {
    if (is_floating(kind) && info_of(kind).bytes < 4) return 4 * min_vector_elements;
  }
  // Rows of about a cache line are gathered without a call.
  const int64_t size = std::max(info_of(op.dst).bytes, info_of(op.src).bytes);
  return std::max(min_vector_elements, 2 * cache_line / size);
}

}  // namespace

Converter::Converter(const ElementOp& op, const Layout& layout)
    : combination_(op.combination), dst_size_(layout.dst_size), src_size_(layout.src_size) {
  const Kind middle = middle_kind(op);
  block_elements_ = block_bytes / std::max<int64_t>({dst_size_, src_size_, info_of(middle).bytes});
  const NumberLoops& of_src = number_loops(op.src);
  const NumberLoops& of_dst = number_loops(op.dst);
  Chain& first = op.combines() ? read_src_ : write_;
  first.add(op.swap_src, of_src.swap);
  first.add(op.negate_src, of_src.negate);
  first.add(true, conversion(middle, op.src));
  const bool saturates_e4m3 = op.saturate && op.dst == Kind::f8e4m3fn;
  write_.add(true,
             saturates_e4m3 ? number_loops(middle).saturate_to_e4m3 : conversion(op.dst, middle));
  write_.add(op.saturate, of_dst.remove_infinities);
  write_.add(op.conjugate, of_dst.conjugate);
  write_.add(op.negate_dst, of_dst.negate);
  write_.add(op.swap_dst, of_dst.swap);
  if (op.combines()) combine_ = number_loops(middle).combine;
  if (op.reads_dst()) {
    read_dst_.add(op.swap_dst, of_dst.swap);
    read_dst_.add(op.negate_dst, of_dst.negate);
    read_dst_.add(op.conjugate, of_dst.conjugate);
    read_dst_.add(true, conversion(middle, op.dst));
  }
  is_one_pass_ = read_src_.size() + read_dst_.size() + write_.size() + (op.combines() ? 1 : 0) <= 1;
  if (!is_one_pass_ || write_.size() != 1) return;
  only_pass_ = write_.front();
  min_row_elements_ = min_row_of_one_pass(op);
}

const std::byte* Converter::Chain::operator()(std::byte* dst, const std::byte* src,
                                              int64_t count) const {
  alignas(cache_line) std::byte between[2][block_bytes];
  const std::byte* in = src;
  for (int i = 0; i < count_; ++i) {
    std::byte* const out = i + 1 == count_ ? dst : between[i % 2];
    passes_[i](out, in, count);
    in = out;
  }
  return count_ == 0 ? src : dst;
}

void Converter::convert_block(std::byte* dst, const std::byte* src, int64_t count) const {
  alignas(cache_line) std::byte values[block_bytes];
  alignas(cache_line) std::byte old[block_bytes];
  if (combine_ != nullptr) {
    std::byte* const sums = write_.size() == 0 ? dst : values;
    combine_(combination_, sums, read_src_(values, src, count), read_dst_(old, dst, count), count);
    src = sums;
  }
  // An array of a scaled copy needs no pass if it has the type in which the copy computes.
  if (write_(dst, src, count) != dst) std::memcpy(dst, src, static_cast<size_t>(count * dst_size_));
}

void Converter::convert_in_steps(std::byte* dst, const std::byte* src, int64_t count) const {
  if (is_one_pass_) return convert_block(dst, src, count);
  for (int64_t done = 0; done < count; done += block_elements_) {
    convert_block(dst + done * dst_size_, src + done * src_size_,
                  std::min(block_elements_, count - done));
  }
}

}  // namespace ndcopy::detail
