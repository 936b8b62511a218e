// No exception crosses the C interface, whatever is thrown and wherever.
#include <ndcopy/batch.h>
#include <ndcopy/gather.h>

#include <new>

#include "check.h"

namespace {

/// How many more allocations of this thread succeed; all do if it is negative.
thread_local int allocations_left = -1;

/// Lets the call run out of memory at its first allocation, then at its second, and so on.
template <class Call>
void starve(ndcopy_status when_fed, const Call& call) {
  for (int allowed = 0;; ++allowed) {
    allocations_left = allowed;
    const ndcopy_status status = call();
    allocations_left = -1;
    if (status == when_fed) return CHECK(allowed > 0);
    CHECK(status == NDCOPY_OUT_OF_MEMORY && strstr(ndcopy_error_message(), "memory") != nullptr);
  }
}

void starve_lists(const ndcopy_view& view) {
  ndcopy_batch* batch = nullptr;
  ndcopy_batch_plan* plan = nullptr;
  ndcopy_buffer* indices = nullptr;
  ndcopy_explanation explanation;
  starve(NDCOPY_OK, [&] { return ndcopy_batch_create(&batch); });
  starve(NDCOPY_OK, [&] { return ndcopy_batch_add(batch, &view, &view); });
  CHECK(ndcopy_batch_size(batch) == 1);
  starve(NDCOPY_OK, [&] { return ndcopy_batch_plan_create(&plan, batch, nullptr); });
  starve(NDCOPY_OK, [&] { return ndcopy_batch_plan_explain(&explanation, plan); });
  starve(NDCOPY_OK, [&] { return ndcopy_indices_of(&indices, &view, nullptr); });
  ndcopy_buffer_destroy(indices);
  ndcopy_batch_plan_destroy(plan);
  ndcopy_batch_destroy(batch);
}

struct Surprise : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "a surprise"; }
};

}  // namespace

void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  if (allocations_left == 0) return nullptr;
  if (allocations_left > 0) --allocations_left;
  return malloc(bytes);
}

void* operator new(size_t bytes) {
  if (void* const data = operator new(bytes, std::nothrow)) return data;
  throw std::bad_alloc{};
}

void operator delete(void* data) noexcept { free(data); }
void operator delete(void* data, size_t /*bytes*/) noexcept { free(data); }

int main() {
  const ndcopy_device* host = nullptr;
  starve(NDCOPY_OK, [&] { return ndcopy_device_open(&host, "host"); });
  starve(NDCOPY_INVALID_ARGUMENT, [] { return ndcopy_event_wait(nullptr); });

  ndcopy_buffer* buffer = nullptr;
  ndcopy_plan* plan = nullptr;
  ndcopy_stream* stream = nullptr;
  ndcopy_event* event = nullptr;
  ndcopy_explanation explanation;
  ndcopy_view view;
  const int64_t extent = 16;
  starve(NDCOPY_OK, [&] { return ndcopy_buffer_create(&buffer, host, 64, NDCOPY_MEMORY_DEVICE); });
  CHECK_OK(ndcopy_buffer_view(&view, buffer, NDCOPY_I32, 1, &extent, NDCOPY_ROW_MAJOR));
  starve(NDCOPY_OK, [&] { return ndcopy_plan_create(&plan, &view, &view, nullptr); });
  starve(NDCOPY_OK, [&] { return ndcopy_plan_explain(&explanation, plan); });
  starve(NDCOPY_OK, [&] { return ndcopy_stream_create(&stream, host); });
  starve(NDCOPY_OK, [&] { return ndcopy_fill_async(&view, &extent, NDCOPY_I64, stream, nullptr); });
  starve(NDCOPY_OK, [&] { return ndcopy_stream_record(&event, stream, false); });
  CHECK_OK(ndcopy_event_wait(event));
  CHECK(static_cast<const int32_t*>(view.data)[15] == 16);
  starve_lists(view);

  CHECK_OK(ndcopy_stream_submit(stream, [](void*) { throw Surprise{}; }, nullptr));
  CHECK_REFUSED(NDCOPY_BACKEND_FAILURE, "a surprise", ndcopy_stream_synchronize(stream));
  CHECK_REFUSED(NDCOPY_BACKEND_FAILURE, "no std::exception",
                ndcopy_backends([](const ndcopy_device_listing*, void*) { throw 42; }, nullptr));

  ndcopy_event_destroy(event);
  ndcopy_stream_destroy(stream);
  ndcopy_plan_destroy(plan);
  ndcopy_buffer_destroy(buffer);
}
