// DLPack and the CUDA array interface do not tell enough of a tensor: they hide its lazy negation
// and conjugation, and the bounds of its storage. So only the layout comes from DLPack.
#include "torch.hpp"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <optional>
#include <span>

#include "address_map.hpp"
#include "call.hpp"

namespace core {

class TorchReader final : public Reader {
 public:
  /// Takes an instance of `_torch.Torch`, and the capsule of DLPack's table of C functions or None.
  TorchReader(nb::object torch, nb::handle exchange_table)
      : python(std::move(torch)),
        in_jit_trace(python.attr("in_jit_trace")),
        dispatch_modes(python.attr("dispatch_modes")),
        has_function_mode(python.attr("has_function_mode")),
        forward_ad(python.attr("forward_ad")),
        increment_versions(python.attr("increment_versions")),
        table_(table_in(exchange_table)),
        gpu_type_(is_true(python.attr("is_rocm")) ? kDLROCM : kDLCUDA) {}

  Operand read(nb::handle tensor, Role role, Call& call) const override {
    TorchState& state = call.torch;
    const bool writing = role == Role::destination;
    if (state.reader == nullptr) check_modes(*this, call.only_plans(), state);
    if (writing && is_true(requires_grad_.of(tensor))) require_no_grad(state);
    Operand operand = layout_of(tensor);
    const Tensor& kept = append(call.kept.tensors, Tensor{
                                                       .object = nb::borrow(tensor),
                                                       .storage = untyped_storage_.call(tensor),
                                                       .reader = this,
                                                       .device = operand.device,
                                                       .may_hand_over = !operand.device.is_host(),
                                                   });
    const auto side = static_cast<std::size_t>(role);
    if (!state.storages[side].is(kept.storage)) {
      state.bounds[side] = bounds_of(kept.storage);
      state.storages[side] = kept.storage;
    }
    const auto [address, bytes] = state.bounds[side];
    if (!operand.view.lies_within(address, bytes)) {
      raise_error(python.attr("outside_storage")(tensor, address != nullptr, bytes));
    }
    if (writing) {
      if (state.may_have_tangents) require_no_tangent(state, tensor);
      state.written.push_back(kept.object);
    }
    const nd::DType dtype = operand.view.dtype();
    if ((dtype.is_complex() || dtype.is_complex_record()) && is_true(is_conj_.call(tensor))) {
      operand.view = operand.view.conjugated();
    }
    if (is_true(is_neg_.call(tensor))) operand.view = operand.view.negated();
    if (call.needs_current_stream(*this, operand.device)) {
      call.follow(borrowed(operand.device, current_stream(operand.device.index())));
    }
    return operand;
  }

  const nb::object python;
  const nb::object in_jit_trace;
  const nb::object dispatch_modes;
  const nb::object has_function_mode;
  const nb::object forward_ad;
  const nb::object increment_versions;

 private:
  struct Type {
    nb::object numpy_dtype;
    Element element;
  };

  static const DLPackExchangeAPI* table_in(nb::handle capsule) {
    constexpr const char* name = "dlpack_exchange_api";
    if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
    const auto* const table =
        static_cast<const DLPackExchangeAPI*>(PyCapsule_GetPointer(capsule.ptr(), name));
    const bool is_usable = table->header.version.major == DLPACK_MAJOR_VERSION &&
                           table->dltensor_from_py_object_no_sync != nullptr;
    return is_usable ? table : nullptr;
  }

  /// DLPack's type is not used, as it gives PyTorch's integers of a few bits as bytes.
  const Type& type_of(nb::handle tensor) const {
    const nb::object dtype = dtype_.of(tensor);
    if (const Type* const found = types_.find(dtype)) return *found;
    const nb::object numpy_dtype = helper("as_dtype")(dtype);
    return types_.add(dtype, {.numpy_dtype = numpy_dtype, .element = element_of(numpy_dtype)});
  }

  nd::Device gpu_at(int index) const {
    return gpu_type_ == kDLROCM ? hip_device(index) : cuda_device(index);
  }

  /// Returns nothing if the table cannot describe the tensor.
  std::optional<DLTensor> exchanged(nb::handle tensor) const {
    if (table_ == nullptr) return std::nullopt;
    DLTensor found;
    if (table_->dltensor_from_py_object_no_sync(tensor.ptr(), &found) != 0) {
      PyErr_Clear();
      return std::nullopt;
    }
    const bool is_known =
        found.device.device_type == kDLCPU || found.device.device_type == gpu_type_;
    return is_known ? std::optional{found} : std::nullopt;
  }

  /// What DLPack's table cannot describe is asked for its attributes, which also finds the reason
  /// for a refusal.
  Operand layout_of(nb::handle tensor) const {
    const Type& type = type_of(tensor);
    const std::int64_t size = type.element.dtype.size();
    const auto operand = [&](std::uintptr_t address, const nd::Indices& extents,
                             const nd::Indices& byte_strides, int gpu_index) {
      const nd::Device device = gpu_index >= 0 ? gpu_at(gpu_index) : nd::Device{};
      return Operand{reinterpret_cast<void*>(address),
                     type.element,
                     extents,
                     byte_strides,
                     type.numpy_dtype,
                     device};
    };
    if (const std::optional<DLTensor> found = exchanged(tensor)) {
      const auto rank = static_cast<std::size_t>(found->ndim);
      nd::Indices strides;
      bool overflows = false;
      for (std::int64_t stride : std::span{found->strides, rank}) {
        overflows |= __builtin_mul_overflow(stride, size, &stride);
        strides.push_back(stride);
      }
      if (!overflows) {
        return operand(reinterpret_cast<std::uintptr_t>(found->data) + found->byte_offset,
                       std::span{found->shape, rank}, strides,
                       found->device.device_type == gpu_type_ ? found->device.device_id : -1);
      }
    }
    const nb::object layout = python.attr("layout_of")(tensor);
    return operand(nb::cast<std::uintptr_t>(layout[0]), indices_of(layout[1]),
                   indices_of(layout[2], size), nb::cast<int>(layout[3]));
  }

  std::uintptr_t current_stream(int index) const {
    if (table_ == nullptr) return nb::cast<std::uintptr_t>(python.attr("current_stream")(index));
    void* handle = nullptr;
    if (table_->current_work_stream(gpu_type_, index, &handle) != 0) throw nb::python_error{};
    return reinterpret_cast<std::uintptr_t>(handle);
  }

  const DLPackExchangeAPI* table_;
  /// What PyTorch calls "cuda" is AMD's GPUs if it was built for ROCm.
  DLDeviceType gpu_type_;
  /// By PyTorch's dtype.
  mutable AddressMap<Type> types_;
  Attribute dtype_{"dtype"}, is_conj_{"is_conj"}, is_neg_{"is_neg"},
      requires_grad_{"requires_grad"}, untyped_storage_{"untyped_storage"};
};

StorageBounds bounds_of(nb::handle storage) try {
  static const Attribute data_ptr{"data_ptr"};
  static const Attribute nbytes{"nbytes"};
  const auto address = nb::cast<std::uintptr_t>(data_ptr.call(storage));
  if (address == 0) return {};
  return {.address = reinterpret_cast<const void*>(address),
          .bytes = nb::cast<std::size_t>(nbytes.call(storage))};
} catch (const nb::python_error& error) {
  // A wrapper's storage has a size, but refuses to give an address.
  if (!error.matches(PyExc_RuntimeError)) throw;
  return {};
}

void check_modes(const TorchReader& reader, bool only_plans, TorchState& state) {
  static const Attribute current_level{"_current_level"};
  if (!only_plans && (is_true(reader.in_jit_trace()) || is_true(reader.dispatch_modes()) ||
                      is_true(reader.has_function_mode()))) {
    reader.python.attr("require_no_trace")();
  }
  state.may_have_tangents = nb::cast<int>(current_level.of(reader.forward_ad)) >= 0;
  state.reader = &reader;
}

void require_no_grad(TorchState& state) {
  if (!std::exchange(state.writes_parameters, true)) state.reader->python.attr("require_no_grad")();
}

void require_no_tangent(const TorchState& state, nb::handle tensor) {
  state.reader->python.attr("require_no_tangent")(tensor);
}

void note_writes(TorchState& state) {
  if (state.written.empty()) return;
  const nb::object tensors = checked(PyTuple_New(std::ssize(state.written)));
  for (Py_ssize_t i = 0; nb::object & tensor : state.written) {
    PyTuple_SET_ITEM(tensors.ptr(), i++, tensor.release().ptr());
  }
  state.written.clear();
  try {
    state.reader->increment_versions(tensors);
  } catch (const nb::python_error&) {
    state.reader->increment_versions(tensors);  // An interrupt may have ended the first try.
    throw;
  }
}

void hand_over(std::vector<Tensor>& tensors, const Stream& stream, Which which) {
  // The place in `tensors` is an index, and is checked again after any Python code has run.
  for (std::size_t place = tensors.size(); place-- > 0;) {
    if (place >= tensors.size()) continue;
    Tensor& listed = tensors[place];
    if (!(which == Which::all ? listed.may_hand_over : listed.is_dropped())) continue;
    listed.may_hand_over = false;
    if (listed.device != stream.device()) continue;
    const Tensor tensor = listed;
    const bool is_safe = is_true(tensor.reader->python.attr("record_stream")(
        tensor.object, tensor.storage, stream.handle()));
    if (is_safe && place < tensors.size() && tensors[place].object.is(tensor.object)) {
      std::swap(tensors[place], tensors.back());
      tensors.pop_back();
    }
  }
}

void bind_torch(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<TorchReader, Reader>(module, "TorchReader")
      .def(nb::init<nb::object, nb::handle>(), "torch"_a, "exchange_table"_a.none());
  module.def("has_memory",
             [](nb::handle storage) { return bounds_of(storage).address != nullptr; });
}

}  // namespace core
