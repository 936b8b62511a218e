!> The part of the module `ndcopy_fields` that hands out arrays: to pointers of each type, and to
!> kernels. Not for programs to use.
module ndcopy_field_types
  use, intrinsic :: iso_c_binding
  use ndcopy, only: ndcopy_stream
  implicit none

  ! Each `handle` is that of field.h. field_types.hpp has the same components.

  !> A host array with a dense mirror on a device. Its blocks are the indices of its last dimension.
  type, bind(c) :: ndcopy_field
    type(c_ptr) :: handle = c_null_ptr
    integer(c_int64_t), private :: rank = 0, extents(15) = 0, lower(15) = 0, mirror_axes(15) = 0
    integer(c_int64_t), private :: codes(2) = 0, sizes(2) = 0, ragged = 0
  end type

  !> The right to use some blocks. While it lives, a conflicting access is refused.
  type, bind(c) :: ndcopy_access
    type(c_ptr) :: handle = c_null_ptr
  end type

  !> What a loop gives its kernel. Valid during that call.
  type, bind(c) :: ndcopy_chunk
    type(c_ptr) :: handle
    type(ndcopy_stream) :: stream  !< Where to queue the work.
    integer(c_int64_t) :: offset   !< How many blocks come before the chunk.
    integer(c_int64_t) :: blocks   !< How many it has.
  end type

  !> Passes fields through a few slots of device memory, and overlaps upload, kernel and download.
  type, bind(c) :: ndcopy_chunk_loop
    type(c_ptr) :: handle = c_null_ptr
  end type

  abstract interface
    !> Queues the work for one chunk on `chunk%stream`.
    subroutine ndcopy_kernel(chunk)
      import
      type(ndcopy_chunk), intent(in) :: chunk
    end subroutine
  end interface

  type :: kernel_holder
    procedure(ndcopy_kernel), pointer, nopass :: kernel
  end type

  interface
    subroutine c_run_loop(loop, caller, holder, blocking, stream, stat, errmsg) &
      bind(c, name="ndcopy_fortran_loop_run")
      import
      type(ndcopy_chunk_loop), intent(in) :: loop
      type(c_funptr), value :: caller
      type(c_ptr), value :: holder
      logical(c_bool), value :: blocking
      type(ndcopy_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine
  end interface

  !> Points `array` at one side of the field, or at `blocks=[first, last]` of it, with the field's
  !> bounds, and moves the blocks that are stale and will be read. A `type(c_ptr)` gets the address
  !> of the first element.
  !>
  !> Without `stream`, the data is there on return, and without `access` too the pointer serves
  !> until the next conflicting call. With `stream`, the data arrives in its order: queue your work
  !> there, and then release `access`. A failure leaves `array` as it was, so nullify a new one.
  interface ndcopy_field_get
    subroutine field_i32(field, array, location, intent, stream, blocks, access, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_i32")
      import
      integer(c_int32_t), pointer, intent(inout) :: array(..)
      include "field_get.inc"
    end subroutine
    subroutine field_i64(field, array, location, intent, stream, blocks, access, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_i64")
      import
      integer(c_int64_t), pointer, intent(inout) :: array(..)
      include "field_get.inc"
    end subroutine
    subroutine field_f32(field, array, location, intent, stream, blocks, access, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_f32")
      import
      real(c_float), pointer, intent(inout) :: array(..)
      include "field_get.inc"
    end subroutine
    subroutine field_f64(field, array, location, intent, stream, blocks, access, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_f64")
      import
      real(c_double), pointer, intent(inout) :: array(..)
      include "field_get.inc"
    end subroutine
    subroutine field_c64(field, array, location, intent, stream, blocks, access, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_c64")
      import
      complex(c_float_complex), pointer, intent(inout) :: array(..)
      include "field_get.inc"
    end subroutine
    subroutine field_c128(field, array, location, intent, stream, blocks, access, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_c128")
      import
      complex(c_double_complex), pointer, intent(inout) :: array(..)
      include "field_get.inc"
    end subroutine
    subroutine field_bool(field, array, location, intent, stream, blocks, access, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_bool")
      import
      logical(c_bool), pointer, intent(inout) :: array(..)
      include "field_get.inc"
    end subroutine
    subroutine field_address(field, array, location, intent, stream, blocks, access, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_address")
      import
      type(c_ptr), intent(inout) :: array
      include "field_get.inc"
    end subroutine
  end interface

  !> Points `array` at the chunk's blocks of one field: a dense array on the device, in the type and
  !> order of the mirror, with the bounds that those blocks have in the field.
  interface ndcopy_chunk_get
    subroutine chunk_i32(chunk, field, array, stat, errmsg) &
      bind(c, name="ndcopy_fortran_chunk_i32")
      import
      integer(c_int32_t), pointer, intent(inout) :: array(..)
      include "chunk_get.inc"
    end subroutine
    subroutine chunk_i64(chunk, field, array, stat, errmsg) &
      bind(c, name="ndcopy_fortran_chunk_i64")
      import
      integer(c_int64_t), pointer, intent(inout) :: array(..)
      include "chunk_get.inc"
    end subroutine
    subroutine chunk_f32(chunk, field, array, stat, errmsg) &
      bind(c, name="ndcopy_fortran_chunk_f32")
      import
      real(c_float), pointer, intent(inout) :: array(..)
      include "chunk_get.inc"
    end subroutine
    subroutine chunk_f64(chunk, field, array, stat, errmsg) &
      bind(c, name="ndcopy_fortran_chunk_f64")
      import
      real(c_double), pointer, intent(inout) :: array(..)
      include "chunk_get.inc"
    end subroutine
    subroutine chunk_c64(chunk, field, array, stat, errmsg) &
      bind(c, name="ndcopy_fortran_chunk_c64")
      import
      complex(c_float_complex), pointer, intent(inout) :: array(..)
      include "chunk_get.inc"
    end subroutine
    subroutine chunk_c128(chunk, field, array, stat, errmsg) &
      bind(c, name="ndcopy_fortran_chunk_c128")
      import
      complex(c_double_complex), pointer, intent(inout) :: array(..)
      include "chunk_get.inc"
    end subroutine
    subroutine chunk_bool(chunk, field, array, stat, errmsg) &
      bind(c, name="ndcopy_fortran_chunk_bool")
      import
      logical(c_bool), pointer, intent(inout) :: array(..)
      include "chunk_get.inc"
    end subroutine
    subroutine chunk_address(chunk, field, array, stat, errmsg) &
      bind(c, name="ndcopy_fortran_chunk_address")
      import
      type(c_ptr), intent(inout) :: array
      include "chunk_get.inc"
    end subroutine
  end interface

contains

  recursive subroutine run_loop(loop, kernel, blocking, stream, stat, errmsg)
    type(ndcopy_chunk_loop), intent(in) :: loop
    procedure(ndcopy_kernel) :: kernel
    logical(c_bool), intent(in) :: blocking
    type(ndcopy_stream), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    type(kernel_holder), target :: holder
    character(len=1000) :: message  ! gfortran 12 crashes if `errmsg` itself is passed on.
    holder%kernel => kernel
    call c_run_loop(loop, c_funloc(call_kernel), c_loc(holder), blocking, stream, stat, message)
    if (.not. (present(stat) .and. present(errmsg))) return
    if (stat /= 0) errmsg = message
  end subroutine

  !> Spares the caller's kernel the `bind(c)`.
  recursive subroutine call_kernel(chunk, address) bind(c, name="ndcopy_fortran_call_kernel")
    type(ndcopy_chunk), intent(in) :: chunk
    type(c_ptr), value :: address
    type(kernel_holder), pointer :: holder
    call c_f_pointer(address, holder)
    call holder%kernel(chunk)
  end subroutine

end module
