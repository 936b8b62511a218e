!> Arrays that are kept on the host and on a device, and move only when they must. The module also
!> gives all of `ndcopy`, and reports failures as that does.
module ndcopy_fields
  use, intrinsic :: iso_c_binding, only: c_bool, c_char, c_double, c_int, c_int64_t, c_null_ptr, &
                                         c_ptr, c_size_t
  use ndcopy
  use ndcopy_field_types, only: ndcopy_access, ndcopy_chunk, ndcopy_chunk_get, ndcopy_chunk_loop, &
                                ndcopy_field, ndcopy_field_get, ndcopy_kernel, run_loop
  use ndcopy_field_views, only: ndcopy_field_block_view, ndcopy_field_get_mapped
  use ndcopy_field_logicals, only: ndcopy_chunk_get, ndcopy_field_block_view, ndcopy_field_get, &
                                   ndcopy_field_get_mapped
  use ndcopy_field_compaction
  implicit none
  private :: c_bool, c_char, c_double, c_int, c_int64_t, c_null_ptr, c_ptr, c_size_t, run_loop

  !> One of a field's two arrays: that of the host, or its mirror.
  integer, parameter :: ndcopy_on_host = 0, ndcopy_on_device = 1
  !> What is done with the elements. `ndcopy_write` promises to set every one.
  integer, parameter :: ndcopy_read = 0, ndcopy_write = 1, ndcopy_read_write = 2
  !> The runtime, if any, in which a mirror stands for its host array.
  integer, parameter :: ndcopy_mapping_none = 0, ndcopy_mapping_openacc = 1, &
                        ndcopy_mapping_openmp = 2

  type, bind(c) :: ndcopy_field_options
    logical(c_bool) :: pinned = .false.  !< Allocate pinned memory, or pin the wrapped array.
    logical(c_bool) :: pooled = .false.  !< Take the host memory from the process's pool.
    !> Lets that runtime's kernels find the host array present.
    integer(c_int64_t) :: mapping = ndcopy_mapping_none
    integer(c_int64_t), private :: spare(7) = 0  ! Room for the components of later versions.
  end type

  !> Bytes that have moved are in the mirror's type. Times are of the transfers that have landed.
  type, bind(c) :: ndcopy_field_counts
    integer(c_int64_t) :: transfers_to_device, transfers_to_host, bytes_to_device, bytes_to_host
    real(c_double) :: seconds_to_device, seconds_to_host
    integer(c_int64_t) :: host_bytes, device_bytes  !< Allocated now.
  end type

  !> Sums over all fields of the process, of which members are part of their parents.
  type, bind(c) :: ndcopy_field_total_counts
    !> The fields that are open and the bytes that they have allocated: now, and at the most.
    integer(c_int64_t) :: fields = 0, peak_fields = 0, host_bytes = 0, peak_host_bytes = 0
    integer(c_int64_t) :: device_bytes = 0, peak_device_bytes = 0
    !> These four include the fields that are closed.
    integer(c_int64_t) :: transfers_to_device = 0, transfers_to_host = 0
    integer(c_int64_t) :: bytes_to_device = 0, bytes_to_host = 0
    integer(c_int64_t), private :: spare(8) = 0  ! Room for the components of later versions.
  end type

  !> Fields of one device whose stale blocks move as one batch.
  type, bind(c) :: ndcopy_field_group
    type(c_ptr) :: handle = c_null_ptr
    integer(c_int64_t), private :: lower = 0, blocks = 0  ! Of the first field.
  end type

  interface
    !> Owns an array of the type of the scalar `mold`, with lower bounds of 1 unless they are given.
    !> Each side is allocated when it is first needed. The mirror has the type of `mirror_mold`, and
    !> with `permute` its dimension `k` is dimension `permute(k)` of the field.
    subroutine ndcopy_field_create(field, device, mold, ubounds, lbounds, mirror_mold, permute, &
                                   options, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_create")
      import
      type(ndcopy_field), intent(out) :: field
      type(ndcopy_device), intent(in) :: device
      type(*), dimension(..), intent(in) :: mold
      integer(c_int), intent(in) :: ubounds(:)
      integer(c_int), intent(in), optional :: lbounds(:)
      type(*), dimension(..), intent(in), optional :: mirror_mold
      integer(c_int), intent(in), optional :: permute(:)
      type(ndcopy_field_options), intent(in), optional :: options
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine

    !> Uses an array or section in place. It must be a `target` that lasts until the field is
    !> closed. Pass `lbounds=lbound(array)` to keep its bounds.
    subroutine ndcopy_field_wrap(field, device, array, lbounds, mirror_mold, permute, options, &
                                 stat, errmsg) bind(c, name="ndcopy_fortran_field_wrap")
      import
      type(ndcopy_field), intent(out) :: field
      type(ndcopy_device), intent(in) :: device
      type(*), dimension(..), intent(inout), target, asynchronous :: array
      integer(c_int), intent(in), optional :: lbounds(:)
      type(*), dimension(..), intent(in), optional :: mirror_mold
      integer(c_int), intent(in), optional :: permute(:)
      type(ndcopy_field_options), intent(in), optional :: options
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine

    !> Brings a wrapped array up to date, waits for all work, and frees the field. After a failure
    !> the field stays open and keeps its data. Does nothing to a field that is not open.
    subroutine ndcopy_field_close(field, stat, errmsg) bind(c, name="ndcopy_fortran_field_close")
      import
      type(ndcopy_field), intent(inout) :: field
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine

    !> A field that is one index of a dimension of `parent`, other than the last, and lacks that
    !> dimension. It shares the parent's host array, mirror and freshness, and has its bounds unless
    !> `lbounds` is given. Close it as any field; it refuses all other use once its parent is
    !> closed.
    subroutine ndcopy_field_member(member, parent, dim, index, lbounds, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_member")
      import
      type(ndcopy_field), intent(out) :: member
      type(ndcopy_field), intent(in) :: parent
      integer(c_int), intent(in) :: dim, index
      integer(c_int), intent(in), optional :: lbounds(:)
      include "stat.inc"
    end subroutine

    !> As above, for the indices `first` to `last`, which keep the dimension.
    subroutine ndcopy_field_member_range(member, parent, dim, first, last, lbounds, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_member_range")
      import
      type(ndcopy_field), intent(out) :: member
      type(ndcopy_field), intent(in) :: parent
      integer(c_int), intent(in) :: dim, first, last
      integer(c_int), intent(in), optional :: lbounds(:)
      include "stat.inc"
    end subroutine

    !> A field that owns its memory, with the bounds, types, options and values of `field`. The
    !> values are copied on one side.
    subroutine ndcopy_field_clone(clone, field, location, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_clone")
      import
      type(ndcopy_field), intent(out) :: clone
      type(ndcopy_field), intent(in) :: field
      integer(c_int), intent(in) :: location
      include "stat.inc"
    end subroutine

    !> Gives a field that owns its memory other bounds, which start at 1 unless `lbounds` is given.
    !> If its shape changes, the elements get the value of the last fill, or else are unspecified.
    !> Copies of the variable, which have the old bounds, are refused from then on.
    subroutine ndcopy_field_resize(field, ubounds, lbounds, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_resize")
      import
      type(ndcopy_field), intent(inout) :: field
      integer(c_int), intent(in) :: ubounds(:)
      integer(c_int), intent(in), optional :: lbounds(:)
      include "stat.inc"
    end subroutine

    !> As `ndcopy_field_close`, but leaves a wrapped array as it is.
    subroutine ndcopy_field_close_discarding(field, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_close_discarding")
      import
      type(ndcopy_field), intent(inout) :: field
      include "stat.inc"
    end subroutine

    !> Transfers the blocks to `location` even if they are fresh there. Without `stream`, it follows
    !> the default stream's work, and returns when the data has landed.
    subroutine ndcopy_field_force(field, location, stream, blocks, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_force")
      import
      type(ndcopy_field), intent(in) :: field
      integer(c_int), intent(in) :: location
      type(ndcopy_stream), intent(in), optional :: stream
      integer(c_int), intent(in), optional :: blocks(2)
      include "stat.inc"
    end subroutine

    !> Gives up the values on `location`, and moves nothing: those of the other side count from now
    !> on.
    subroutine ndcopy_field_discard(field, location, blocks, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_discard")
      import
      type(ndcopy_field), intent(in) :: field
      integer(c_int), intent(in) :: location
      integer(c_int), intent(in), optional :: blocks(2)
      include "stat.inc"
    end subroutine

    !> Whether a read would find all these blocks in place, or on their way.
    logical(c_bool) function ndcopy_field_is_fresh(field, location, blocks, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_is_fresh")
      import
      type(ndcopy_field), intent(in) :: field
      integer(c_int), intent(in) :: location
      integer(c_int), intent(in), optional :: blocks(2)
      include "stat.inc"
    end function

    !> Each list has one entry a dimension.
    subroutine ndcopy_field_bounds(field, lbounds, ubounds, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_bounds")
      import
      type(ndcopy_field), intent(in) :: field
      integer(c_int), intent(inout), optional :: lbounds(:), ubounds(:)
      include "stat.inc"
    end subroutine

    subroutine ndcopy_field_totals(totals) bind(c, name="ndcopy_fortran_field_totals")
      import
      type(ndcopy_field_total_counts), intent(out) :: totals
    end subroutine

    !> Gives every element the scalar `value`, when a side is next read.
    subroutine ndcopy_field_fill(field, value, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_fill")
      import
      type(ndcopy_field), intent(in) :: field
      type(*), dimension(..), intent(in) :: value
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine

    !> Queues what a read would move. Later accesses of those blocks wait for it.
    subroutine ndcopy_field_prefetch(field, location, stream, blocks, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_prefetch")
      import
      type(ndcopy_field), intent(in) :: field
      type(ndcopy_stream), intent(in) :: stream
      include "fetch.inc"
    end subroutine

    !> Fetches the blocks that only the mirror has, waits for its work, and frees it.
    subroutine ndcopy_field_drop_mirror(field, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_drop_mirror")
      import
      type(ndcopy_field), intent(in) :: field
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine

    subroutine ndcopy_field_statistics(counts, field, stat, errmsg) &
      bind(c, name="ndcopy_fortran_field_statistics")
      import
      type(ndcopy_field_counts), intent(out) :: counts
      type(ndcopy_field), intent(in) :: field
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine

    !> Frees the host memory that closed fields have left in the pool, and returns its bytes.
    integer(c_size_t) function ndcopy_release_field_pool() bind(c)
      import
    end function

    !> Ends the access, if it is live, without waiting for its work.
    subroutine ndcopy_access_release(access, stat, errmsg) &
      bind(c, name="ndcopy_fortran_access_release")
      import
      type(ndcopy_access), intent(inout) :: access
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine

    subroutine ndcopy_field_group_create(group, fields, stat, errmsg) &
      bind(c, name="ndcopy_fortran_group_create")
      import
      type(ndcopy_field_group), intent(out) :: group
      type(ndcopy_field), intent(in) :: fields(:)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine

    !> As `ndcopy_field_prefetch` for each. `blocks` counts as in the first field, and from the
    !> start of each other one alike.
    subroutine ndcopy_field_group_prefetch(group, location, stream, blocks, stat, errmsg) &
      bind(c, name="ndcopy_fortran_group_prefetch")
      import
      type(ndcopy_field_group), intent(in) :: group
      type(ndcopy_stream), intent(in) :: stream
      include "fetch.inc"
    end subroutine

    !> As above, but returns when the data has landed.
    subroutine ndcopy_field_group_fetch(group, location, blocks, stat, errmsg) &
      bind(c, name="ndcopy_fortran_group_fetch")
      import
      type(ndcopy_field_group), intent(in) :: group
      include "fetch.inc"
    end subroutine

    subroutine ndcopy_field_group_destroy(group) bind(c, name="ndcopy_fortran_group_destroy")
      import
      type(ndcopy_field_group), intent(inout) :: group
    end subroutine

    !> The fields have one device and equally many blocks. Each goes up unless it is only written,
    !> and comes back unless it is only read. `slots` chunks of `blocks` blocks are on the device.
    subroutine ndcopy_chunk_loop_create(loop, fields, intents, blocks, slots, stat, errmsg) &
      bind(c, name="ndcopy_fortran_loop_create")
      import
      type(ndcopy_chunk_loop), intent(out) :: loop
      type(ndcopy_field), intent(in) :: fields(:)
      integer(c_int), intent(in) :: intents(:)
      integer(c_int), intent(in), optional :: blocks, slots
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine

    !> Waits for the loop's work.
    subroutine ndcopy_chunk_loop_destroy(loop) bind(c, name="ndcopy_fortran_loop_destroy")
      import
      type(ndcopy_chunk_loop), intent(inout) :: loop
    end subroutine
  end interface

contains

  !> Calls `kernel` for each chunk, and returns when the last is back. Without `stream`, the loop
  !> uses one of its own.
  recursive subroutine ndcopy_chunk_loop_run(loop, kernel, stream, stat, errmsg)
    type(ndcopy_chunk_loop), intent(in) :: loop
    procedure(ndcopy_kernel) :: kernel
    type(ndcopy_stream), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call run_loop(loop, kernel, .true._c_bool, stream, stat, errmsg)
  end subroutine

  !> As above, but it is `stream` that waits for the last chunk.
  recursive subroutine ndcopy_chunk_loop_run_async(loop, kernel, stream, stat, errmsg)
    type(ndcopy_chunk_loop), intent(in) :: loop
    procedure(ndcopy_kernel) :: kernel
    type(ndcopy_stream), intent(in) :: stream
    integer, intent(out), optional :: stat
    character(len=*), intent(inout), optional :: errmsg
    call run_loop(loop, kernel, .false._c_bool, stream, stat, errmsg)
  end subroutine

end module
