#include "arrays.hpp"

#include <algorithm>
#include <ndcopy/pool.hpp>

#include "copies.hpp"
#include "options.hpp"
#include "waits.hpp"

namespace core {
namespace {

/// Each call drops up to this many passed events from an array's list, so that it does not grow.
constexpr std::size_t events_checked_per_call = 2;

/// The streams of `device` on which the frameworks are queueing work. The host has none.
std::vector<Ref<Stream>> current_streams(nd::Device device) {
  if (device.is_host()) return {};
  const bool is_hip = device.backend() == "hip";
  if (device.backend() != "cuda" && !is_hip) return {borrowed(device, 0)};
  std::vector<Ref<Stream>> streams;
  for (const nb::handle handle : helper("current_streams")(device.index(), is_hip)) {
    streams.push_back(borrowed(device, nb::cast<std::uintptr_t>(handle)));
  }
  return streams;
}

Operand use_array(const Ref<Array>& array, Call& call) {
  call.follow(array);
  return {array->view, array->dtype, array->buffer->device()};
}

class ArrayReader final : public Reader {
 public:
  /// Any framework may have imported the array, so the current stream of each is followed.
  Operand read(nb::handle object, Role /*role*/, Call& call) const override {
    Operand operand = use_array(Ref<Array>{native_.of(object)}, call);
    if (call.needs_current_stream(*this, operand.device)) {
      for (const Ref<Stream>& stream : current_streams(operand.device)) call.follow(stream);
    }
    return operand;
  }

  [[nodiscard]] Streams streams() const noexcept override { return Streams::by_array; }
  [[nodiscard]] bool tracks_copies() const noexcept override { return true; }

 private:
  Attribute native_{"_native"};
};

/// Unlike the library's dense views, this treats an extent of 0 as 1, as NumPy does.
nd::View dense_view(void* data, const Element& element, const nd::Indices& extents,
                    bool column_major, nd::Device device) {
  nd::Indices strides = extents;
  std::int64_t stride = element.dtype.size();
  for (int place = 0; place < extents.size(); ++place) {
    const int axis = column_major ? place : extents.size() - 1 - place;
    strides[axis] = stride;
    // The view refuses the extents for which this overflows, unless it has no elements.
    (void)__builtin_mul_overflow(stride, std::max<std::int64_t>(extents[axis], 1), &stride);
  }
  return view_of(data, element, extents, strides, device);
}

/// The memory is that of `owner`, or is pinned for it. `streams` are those that the thread is
/// using.
Ref<Array> allocate(const nd::Indices& extents, nb::handle dtype, nd::Device owner,
                    bool column_major, bool pinned, const std::vector<Ref<Stream>>& streams) {
  const Element element = element_of(dtype);
  const nd::Device device = pinned ? nd::Device{} : owner;
  // This refuses a bad shape before its size is believed.
  const std::int64_t count = dense_view(nullptr, element, extents, column_major, device).size();
  const auto bytes = static_cast<std::size_t>(count * element.dtype.size());
  const nd::Memory memory = pinned ? nd::Memory::pinned : nd::Memory::device;
  // A pool may ask the driver about all the work of the device, which would end a graph's capture.
  const bool is_pooled = !owner.is_host() && std::ranges::none_of(streams, [](const auto& stream) {
    return stream->is_capturing();
  });
  Owner<nd::Buffer<std::byte>> buffer = [&] {
    const nb::gil_scoped_release release;
    return Owner{is_pooled ? nd::MemoryPool::default_of(owner, memory).allocate<std::byte>(bytes)
                           : nd::Buffer<std::byte>{owner, bytes, memory}};
  }();
  const nd::View view = dense_view(buffer->data(), element, extents, column_major, device);
  return Ref<Array>::make(std::move(buffer), view, nb::borrow(dtype), is_pooled,
                          std::vector<InFlight>{});
}

Ref<Array> make_empty(const nb::tuple& shape, nb::handle dtype, nd::Device owner, bool column_major,
                      bool pinned) {
  return allocate(indices_of(shape), dtype, owner, column_major, pinned, current_streams(owner));
}

Ref<Array> make_copy(nb::handle array, nb::handle dtype, nd::Device owner, bool column_major,
                     bool pinned, nb::handle stream, bool blocking) {
  Call call{stream};
  const Operand source = call.read(array, Role::source);
  nb::object type = nb::borrow(dtype);
  if (type.is_none()) {
    type = source.view.is_byte_swapped() ? source.dtype.attr("newbyteorder")("=") : source.dtype;
  }
  std::vector<Ref<Stream>> streams = current_streams(owner);
  if (!pinned && stream.is_none()) {
    for (const Ref<Stream>& current : streams) call.follow(current);
  }
  if (const Ref<Stream> given = call.given_stream()) streams.push_back(given);
  Ref<Array> result = allocate(source.view.extents(), type, owner, column_major, pinned, streams);
  const Operand target = use_array(result, call);
  call.count(target);
  require_copyable(target, source);
  run_copy(call, target.view, source.view, default_options(), blocking);
  return result;
}

/// Makes the later work of `stream` follow the array's copies.
void order_before(const Array& array, const Stream& stream) {
  if (array.in_flight.empty()) return;
  const std::vector<InFlight> copies = array.in_flight;
  const nb::gil_scoped_release release;
  for (const InFlight& copy : copies) {
    if (!copy.is_queued_in(stream)) make_wait(stream, copy.event);
  }
}

}  // namespace

void* Array::lend() {
  if (is_private_to_pool) nd::mark_lent(*buffer);
  is_private_to_pool = false;
  return view.data();
}

void note_in_flight(const Event& event, const Ref<Stream>& stream,
                    const std::vector<InFlight>& followed) {
  // Dropping a stream lets other threads run, so nothing is dropped until the lists are right.
  std::vector<InFlight> dropped;
  for (const Ref<Array>& array : event.kept.arrays) {
    std::vector<InFlight>& copies = array->in_flight;
    std::size_t checked = 0;
    const auto is_needed = [&](const InFlight& copy) {
      if (copy.ticket == event.ticket) return false;  // The array comes twice in this call.
      if (copy.is_queued_in(*stream) && copy.ticket < event.ticket) return false;
      if (std::ranges::find(followed, copy.ticket, &InFlight::ticket) != followed.end())
        return false;
      return checked++ >= events_checked_per_call || !has_passed_or_failed(copy.event);
    };
    auto kept = copies.begin();
    for (InFlight& copy : copies) {
      if (is_needed(copy)) std::swap(*kept++, copy);
    }
    std::move(kept, copies.end(), std::back_inserter(dropped));
    copies.erase(kept, copies.end());
    copies.push_back({.event = event.native, .ticket = event.ticket, .stream = stream});
  }
}

void bind_arrays(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Array>(module, "Array")
      .def("lend", [](Array& self) { return reinterpret_cast<std::uintptr_t>(self.lend()); })
      .def_prop_ro("shape", [](const Array& self) { return tuple_of(self.view.extents()); })
      .def_prop_ro("strides", [](const Array& self) { return tuple_of(self.view.byte_strides()); })
      .def_ro("dtype", &Array::dtype, nb::sig("def dtype(self, /) -> typing.Any"))
      .def("order_before", &order_before);
  nb::class_<ArrayReader, Reader>(module, "ArrayReader").def(nb::init<>());
  module.def("empty", &make_empty);
  module.def("to", &make_copy, "array"_a.none(), "dtype"_a.none(), "owner"_a, "column_major"_a,
             "pinned"_a, "stream"_a.none(), "blocking"_a);
}

}  // namespace core
