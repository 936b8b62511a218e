#include "coefficients.hpp"

#include <string>

namespace core {
namespace {

constexpr std::array coefficient_names{"scale", "bias"};

}  // namespace

void Coefficients::read(nb::handle keywords, Call& call) {
  static const std::array keys{Attribute{coefficient_names[0]}, Attribute{coefficient_names[1]}};
  for (std::size_t k = 0; k < views_.size(); ++k) {
    const nb::handle given = keys[k].in(keywords);
    if (!given || given.is_none()) continue;
    const bool is_number = PyFloat_Check(given.ptr()) || PyLong_Check(given.ptr());
    const nb::object array = is_number ? helper("as_coefficient")(given) : nb::borrow(given);
    Call reading = call.sibling();
    const Operand operand = reading.read(array, Role::source);
    // The library reads a single number on the host during the call.
    if (operand.device.is_host() && operand.view.rank() == 0) reading.wait_for_earlier_copies();
    call.merge(std::move(reading));
    views_[k] = operand.view;
  }
}

void Coefficients::read_again(nb::handle keywords, Call& call) const {
  if (!views_[0] && !views_[1]) return;
  const Coefficients now{keywords, call};
  for (std::size_t k = 0; k < views_.size(); ++k) {
    const std::optional<nd::View>& planned = views_[k];
    const std::optional<nd::View>& found = now.views_[k];
    if (!planned || (found && found->data() == planned->data() &&
                     found->dtype() == planned->dtype() && found->extents() == planned->extents() &&
                     found->byte_strides() == planned->byte_strides())) {
      continue;
    }
    throw nd::Error{
        nd::ErrorCode::plan_mismatch,
        std::string{"the planned "} + coefficient_names[k] +
            " has changed its memory or its shape; write to it in place, or make another plan"};
  }
}

}  // namespace core
