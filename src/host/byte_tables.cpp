// Highway compiles this file once for each instruction set.
#include "host/byte_tables.hpp"

// Only this file gains from the later extensions of AVX-512.
#define HWY_WANT_AVX3_DL
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/byte_tables.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come before Highway's other headers.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ndcopy::detail::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
namespace hn = hwy::HWY_NAMESPACE;

/// Looks each lane up among the `Size` entries at `table`. A shuffle takes 16 or 128 entries, and
/// each higher bit of a lane chooses between two halves.
template <int Size, class Bytes>
HWY_INLINE Bytes look_up(const uint8_t* table, Bytes values) {
  const hn::ScalableTag<uint8_t> tag;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  if constexpr (Size == 128) {
    return {_mm512_permutex2var_epi8(hn::LoadU(tag, table).raw, values.raw,
                                     hn::LoadU(tag, table + 64).raw)};
  }
#endif
  if constexpr (Size == 16) {
    return hn::TableLookupBytes(hn::LoadDup128(tag, table), hn::And(values, hn::Set(tag, 15)));
  } else {
    return hn::IfThenElse(hn::TestBit(values, hn::Set(tag, Size / 2)),
                          look_up<Size / 2>(table + Size / 2, values),
                          look_up<Size / 2>(table, values));
  }
}
#endif

template <int Width>
void look_up_row(std::byte* dst, const std::byte* src, int64_t count, const ByteTable* tables) {
  const auto* const in = reinterpret_cast<const uint8_t*>(src);
  auto* const out = reinterpret_cast<uint8_t*>(dst);
  int64_t i = 0;
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  const hn::ScalableTag<uint8_t> tag;
  for (const auto lanes = static_cast<int64_t>(hn::Lanes(tag)); i + lanes <= count; i += lanes) {
    const auto values = hn::LoadU(tag, in + i);
    const auto first = look_up<256>(tables[0].data(), values);
    if constexpr (Width == 1) {
      hn::StoreU(first, tag, out + i);
    } else {
      hn::StoreInterleaved2(first, look_up<256>(tables[1].data(), values), tag, out + 2 * i);
    }
  }
#endif
  for (; i < count; ++i) {
    for (int k = 0; k < Width; ++k) out[i * Width + k] = tables[k][in[i]];
  }
}

LookupFunction choose_lookup(size_t result_bytes) {
  return result_bytes == 1 ? look_up_row<1> : look_up_row<2>;
}

}  // namespace
}  // namespace ndcopy::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ndcopy::detail {

HWY_EXPORT(choose_lookup);

LookupFunction lookup_function(std::size_t result_bytes) {
  return HWY_DYNAMIC_DISPATCH(choose_lookup)(result_bytes);
}

}  // namespace ndcopy::detail
#endif
