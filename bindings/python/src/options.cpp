#include "options.hpp"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/string_view.h>

#include <complex>
#include <string_view>

namespace core {
namespace {

/// What `set_threads` was given. The GIL guards it.
int chosen_threads = 0;

std::complex<double> read_factor(nb::handle name, nb::handle value) {
  if (PyFloat_CheckExact(value.ptr())) return PyFloat_AS_DOUBLE(value.ptr());
  if (int number = 0; PyLong_CheckExact(value.ptr()) && nb::try_cast(value, number)) return number;
  return nb::cast<std::complex<double>>(helper("as_factor")(name, value));
}

int read_count(nb::handle name, nb::handle value) {
  int count = 0;
  if (PyLong_CheckExact(value.ptr()) && nb::try_cast(value, count) && count >= 0) return count;
  return nb::cast<int>(helper("as_count")(name, value));
}

}  // namespace

nd::Options default_options() noexcept { return {.threads = chosen_threads}; }

nd::Options read_options(nb::handle keywords) {
  nd::Options options = default_options();
  if (nb::len(keywords) == 0) return options;
  for (const auto [key, value] : nb::cast<nb::dict>(keywords)) {
    const auto name = nb::cast<std::string_view>(key);
    if (name == "alpha") {
      options.alpha = read_factor(key, value);
    } else if (name == "beta") {
      options.beta = read_factor(key, value);
    } else if (name == "any_order") {
      options.any_order = is_true(value);
    } else if (name == "skip_negative") {
      options.skip_negative = is_true(value);
    } else if (name == "saturate") {
      options.saturate = is_true(value);
    } else if (name == "conjugate") {
      options.conjugate = is_true(value);
    } else if (name == "dma_only") {
      options.dma_only = is_true(value);
    } else if (name == "max_sms") {
      options.max_sms = read_count(key, value);
    } else if (name == "chunk_bytes") {
      options.chunk_bytes = read_count(key, value);
    } else if (name == "threads") {
      if (const int threads = read_count(key, value); threads > 0) options.threads = threads;
    } else if (name != "scale" && name != "bias") {
      raise_error(helper("unknown_option")(key));
    }
  }
  return options;
}

void bind_options(nb::module_& module) {
  module.def("set_threads", [](int count) { chosen_threads = count; });
  module.def("get_threads",
             [] { return chosen_threads > 0 ? chosen_threads : nd::host_threads(); });
}

}  // namespace core
