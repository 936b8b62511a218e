#pragma once

#include <cstddef>
#include <mutex>
#include <sstream>
#include <string>

#include "boundary.hpp"
#include "ndcopy/plan.hpp"

namespace ndcopy::c {

/// A plan's explanation: made on first use, and kept because the caller gets pointers to its texts.
class KeptExplanation {
 public:
  template <class AnyPlan>
  void write(ndcopy_explanation* explanation, std::size_t struct_size, const AnyPlan& plan) {
    const std::scoped_lock lock{mutex_};
    if (text_.empty()) {
      found_ = plan.explain();
      std::ostringstream out;
      out.exceptions(std::ios::badbit);  // Or a failed allocation would only cut the text short.
      out << found_;
      text_ = out.str();
    }
    write_struct(explanation, struct_size,
                 {sizeof(*explanation), text_.c_str(), found_.reason.c_str(), found_.layout.c_str(),
                  static_cast<ndcopy_route>(found_.route), found_.host_threads, found_.chunks,
                  found_.driver_copies, found_.kernel_launches, found_.pinned_scratch_bytes,
                  found_.device_scratch_bytes, found_.pageable_scratch_bytes},
                 "explanation");
  }

 private:
  std::mutex mutex_;
  Explanation found_;
  std::string text_;
};

}  // namespace ndcopy::c
