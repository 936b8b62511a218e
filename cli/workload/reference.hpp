// What a copy must do to one element, written for clarity and sharing no code with the library.
#pragma once

#include "workload/workload.hpp"

namespace workload {

/// Whether elements go bit for bit.
bool is_plain_move(const Workload& w);

/// `dst` holds the old element.
void reference_element(const Workload& w, std::byte* dst, const std::byte* src);

/// A conversion may give any NaN: where both elements have one, `expected` takes the bits of
/// `actual`.
void accept_any_nan(const Operand& side, std::byte* expected, const std::byte* actual);

}  // namespace workload
