#include "given_copy.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace cli {
namespace {

namespace nd = ndcopy;
using std::int64_t;

/// Returns a view without memory. Making it refuses bad extents and strides.
nd::View view_of(const char* name, const GivenCopy::Side& side, nd::DType dtype,
                 const nd::Indices& extents) {
  if (side.strides.empty()) return {nullptr, dtype, extents};
  if (std::ssize(side.strides) != extents.size()) {
    throw std::invalid_argument{
        fmt::format("--{}-strides has {} strides for {} extents; give one for each", name,
                    side.strides.size(), extents.size())};
  }
  std::vector<int64_t> bytes = side.strides;
  for (int64_t& stride : bytes) {
    if (__builtin_mul_overflow(stride, dtype.size(), &stride)) stride = INT64_MAX;
  }
  return {nullptr, dtype, extents, bytes};
}

nd::Memory memory_named(const std::string& space) {
  if (space == "host") return nd::Memory::pageable;
  return space == "pinned" ? nd::Memory::pinned : nd::Memory::device;
}

}  // namespace

workload::Workload workload_of(const GivenCopy& given, bool host_only) {
  const nd::DType src_dtype = nd::DType::parse(given.src.dtype.empty() ? "f32" : given.src.dtype);
  const nd::DType dst_dtype =
      given.dst.dtype.empty() ? src_dtype : nd::DType::parse(given.dst.dtype);
  nd::View src = view_of("src", given.src, src_dtype, given.shape);
  if (!given.permutation.empty()) src = src.permute(given.permutation);
  const nd::View dst = view_of("dst", given.dst, dst_dtype, src.extents());

  workload::Workload w;
  w.name = "copy";
  w.group = "all";
  w.shape.assign(src.extents().begin(), src.extents().end());
  const auto operand = [&](const nd::View& view, const GivenCopy::Side& side) {
    workload::Operand result{.dtype = view.dtype(),
                             .strides = {view.byte_strides().begin(), view.byte_strides().end()},
                             .memory = host_only ? nd::Memory::pageable : memory_named(side.space)};
    result.offset = -w.begin(result);  // Negative strides then stay within the buffer.
    return result;
  };
  w.src = operand(src, given.src);
  w.dst = operand(dst, given.dst);
  return w;
}

}  // namespace cli
