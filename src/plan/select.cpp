#include "plan/select.hpp"

#include "layout/overlap.hpp"

// Each line registers the route that the file of that name in plan/routes defines.
// clang-format off
#define NDCOPY_ROUTES(X) \
  X(host)                \
  X(device_dma)          \
  X(kernel)              \
  X(shifted)             \
  X(buffered)            \
  X(dma)                 \
  X(mapped)              \
  X(staged)              \
  X(packed)              \
  X(relayed)
// clang-format on

namespace ndcopy::detail {

#define NDCOPY_DECLARE(name)         \
  namespace name##_route {           \
    extern const RouteRecord record; \
  }
NDCOPY_ROUTES(NDCOPY_DECLARE)
#undef NDCOPY_DECLARE

namespace {

#define NDCOPY_ADDRESS(name) &name##_route::record,
constexpr std::array routes{NDCOPY_ROUTES(NDCOPY_ADDRESS)};
#undef NDCOPY_ADDRESS

const char* describe_sides(Where where) {
  switch (where) {
    case Where::host: return "both sides are in host memory";
    case Where::device: return "both sides are on one device";
    case Where::host_device: return "the copy crosses between host and device";
    case Where::no_peer_access: break;
  }
  return "the devices cannot reach each other";
}

const RouteRecord& forced_route(const CopyRequest& request, Schedule& schedule) {
  const Route wanted = request.options.route;
  const Where where = request.conditions.where();
  for (const RouteRecord* const route : routes) {
    if (!route->serves.contains(where) || !route->names.contains(wanted)) continue;
    const Offer offer = route->offer_copy(request);
    if (offer.fit == Fit::impossible) refuse_route(wanted, offer.reason);
    schedule.estimated_seconds = offer.seconds;
    return *route;
  }
  refuse_route(wanted, describe_sides(where));
}

}  // namespace

Overlap overlap_of(const Problem& problem, const Conditions& conditions) {
  const Where where = conditions.where();
  const uintptr_t dst = conditions.dst.base;
  const uintptr_t src = conditions.src.base;
  if (problem.empty || (where != Where::host && where != Where::device) ||
      sides_overlap(problem.layout, dst, src) == Verdict::no) {
    return Overlap::none;
  }
  return is_in_place(problem.layout, dst, src) ? Overlap::same_elements : Overlap::partial;
}

void require_runnable(const Conditions& conditions, const Options& options) {
  if (options.threads < 0 || options.chunk_bytes < 0 || options.max_sms < 0) {
    fail(ErrorCode::invalid_argument,
         "threads is {}, chunk_bytes {} and max_sms {}; use 0 for the default or a positive number",
         options.threads, options.chunk_bytes, options.max_sms);
  }
  if (conditions.capturing && conditions.where() == Where::host) {
    fail(ErrorCode::not_capturable,
         "the stream is capturing a graph, and work within host memory needs host threads; do it "
         "outside the capture");
  }
}

void plan_copy(const CopyRequest& request, Schedule& schedule) {
  if (request.problem.empty) {
    schedule.choice = {Route::nothing, "the copy is empty"};
    return;
  }
  require_runnable(request.conditions, request.options);
  const Route wanted = request.options.route;
  if (request.overlap == Overlap::same_elements && request.problem.op.is_move() &&
      wanted != Route::buffered) {
    schedule.choice = {Route::nothing, "the sides are the same elements"};
    return;
  }
  if (wanted != Route::automatic) {
    schedule.choice = {wanted, forced_reason};
    return forced_route(request, schedule).schedule_copy(request, schedule);
  }

  const Where where = request.conditions.where();
  const RouteRecord* chosen = nullptr;
  Offer best{Fit::only_if_forced};
  for (const RouteRecord* const route : routes) {
    if (!route->serves.contains(where)) continue;
    const Offer offer = route->offer_copy(request);
    const bool is_faster =
        offer.fit == best.fit && offer.seconds * offer.price < best.seconds * best.price;
    if (offer.fit >= best.fit && !is_faster) continue;
    best = offer;
    chosen = route;
    if (offer.fit == Fit::best) break;
  }
  if (chosen == nullptr) refuse_route(wanted, describe_sides(where));
  schedule.choice.reason = best.reason;
  schedule.estimated_seconds = best.seconds;
  chosen->schedule_copy(request, schedule);
}

void require_listable(const Options& options) {
  require_runnable({}, options);
  if (options.route != Route::automatic) {
    refuse_route(options.route, "batches, gathers, scatters and scaled copies choose their own");
  }
}

bool ListRequest::is_past(const ListLimits& limits, Engine engine) const {
  if (kind != ListKind::batch_entry) return false;
  const Layout& layout = problem.layout;
  const int64_t bytes = layout.count() * std::max(layout.dst_size, layout.src_size);
  if (bytes >= limits.plain_bytes) return true;
  if (bytes < limits.awkward_bytes) return false;
  const bool is_slow_in_kernel =
      !problem.op.is_move() || move_width(layout, conditions.dst.base, conditions.src.base) < 4;
  return !has_one_order(layout) || (engine == Engine::kernel && is_slow_in_kernel);
}

const RouteRecord* select_list_route(const ListRequest& request) {
  if (request.kind == ListKind::batch_entry &&
      overlap_of(request.problem, request.conditions) != Overlap::none) {
    return nullptr;
  }
  const Where where = request.conditions.where();
  for (const RouteRecord* const route : routes) {
    if (route->takes_list != nullptr && route->serves.contains(where) &&
        route->takes_list(request)) {
      return route;
    }
  }
  return nullptr;
}

void require_capturable(const Schedule& schedule) {
  if (schedule.uses(Engine::host_threads) || schedule.uses(Storage::ring)) refuse_capture_of_list();
}

void refuse_capture_of_list() {
  fail(ErrorCode::not_capturable,
       "the stream is capturing a graph, and this work needs host threads; keep it to one device "
       "and to pinned memory that its kernels may reach, or do it outside the capture");
}

}  // namespace ndcopy::detail
