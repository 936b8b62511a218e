!> The part of the module `ndcopy_fields` that gathers the columns which a mask selects into dense
!> blocks, and scatters them back. Not for programs to use.
module ndcopy_field_compaction
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_int64_t, c_null_ptr, c_ptr
  use ndcopy, only: ndcopy_stream
  use ndcopy_field_types, only: ndcopy_field
  implicit none
  private

  public :: ndcopy_compaction_create, ndcopy_compaction_count
  public :: ndcopy_compaction_columns_per_block, ndcopy_compaction_blocks
  public :: ndcopy_compaction_make_dense, ndcopy_compaction_gather, ndcopy_compaction_scatter
  public :: ndcopy_compaction_gather_async, ndcopy_compaction_scatter_async
  public :: ndcopy_compaction_destroy

  !> A list of columns. The first dimension of each field has its columns, and the last its blocks.
  !> A full field has the mask's, and its dense field has the selected columns one after another.
  type, bind(c), public :: ndcopy_compaction
    type(c_ptr) :: handle = c_null_ptr
  end type

  interface
    !> Selects the columns at which a field of rank 2 is true or not zero, among its first `columns`
    !> and within `blocks=[first, last]`. Dense blocks are as wide as the mask's, unless
    !> `columns_per_block` is given.
    !>
    !> A mask of rank 3 selects each level of a column alone. Full fields then have those levels as
    !> their second dimension, and dense fields lack it.
    subroutine ndcopy_compaction_create(compaction, mask, columns_per_block, columns, blocks, &
                                        stat, errmsg) &
      bind(c, name="ndcopy_fortran_compaction_create")
      import
      type(ndcopy_compaction), intent(out) :: compaction
      type(ndcopy_field), intent(in) :: mask
      integer(c_int), intent(in), optional :: columns_per_block, columns, blocks(2)
      include "stat.inc"
    end subroutine

    !> The number of selected columns.
    integer(c_int64_t) function ndcopy_compaction_count(compaction) &
      bind(c, name="ndcopy_fortran_compaction_count")
      import
      type(ndcopy_compaction), intent(in) :: compaction
    end function

    integer(c_int64_t) function ndcopy_compaction_columns_per_block(compaction) &
      bind(c, name="ndcopy_fortran_compaction_columns_per_block")
      import
      type(ndcopy_compaction), intent(in) :: compaction
    end function

    !> The number of dense blocks that hold the selected columns.
    integer(c_int64_t) function ndcopy_compaction_blocks(compaction) &
      bind(c, name="ndcopy_fortran_compaction_blocks")
      import
      type(ndcopy_compaction), intent(in) :: compaction
    end function

    !> A new dense field for `full`, with its types, options and inner bounds. Its columns and
    !> blocks count from 1.
    subroutine ndcopy_compaction_make_dense(dense, compaction, full, stat, errmsg) &
      bind(c, name="ndcopy_fortran_compaction_make_dense")
      import
      type(ndcopy_field), intent(out) :: dense
      type(ndcopy_compaction), intent(in) :: compaction
      type(ndcopy_field), intent(in) :: full
      include "stat.inc"
    end subroutine

    !> Writes each dense field from its full one, on one side, and waits for that. The rest of the
    !> last block repeats the last selected column.
    subroutine ndcopy_compaction_gather(compaction, dense, full, location, stat, errmsg) &
      bind(c, name="ndcopy_fortran_compaction_gather")
      import
      type(ndcopy_compaction), intent(in) :: compaction
      type(ndcopy_field), intent(in) :: dense(:), full(:)
      integer(c_int), intent(in) :: location
      include "stat.inc"
    end subroutine

    !> Writes the selected columns of each full field from its dense one, and waits for that.
    subroutine ndcopy_compaction_scatter(compaction, full, dense, location, stat, errmsg) &
      bind(c, name="ndcopy_fortran_compaction_scatter")
      import
      type(ndcopy_compaction), intent(in) :: compaction
      type(ndcopy_field), intent(in) :: full(:), dense(:)
      integer(c_int), intent(in) :: location
      include "stat.inc"
    end subroutine

    !> Queues the gather on `stream`.
    subroutine ndcopy_compaction_gather_async(compaction, dense, full, location, stream, stat, &
                                              errmsg) &
      bind(c, name="ndcopy_fortran_compaction_gather_async")
      import
      type(ndcopy_compaction), intent(in) :: compaction
      type(ndcopy_field), intent(in) :: dense(:), full(:)
      integer(c_int), intent(in) :: location
      type(ndcopy_stream), intent(in) :: stream
      include "stat.inc"
    end subroutine

    !> Queues the scatter on `stream`.
    subroutine ndcopy_compaction_scatter_async(compaction, full, dense, location, stream, stat, &
                                               errmsg) &
      bind(c, name="ndcopy_fortran_compaction_scatter_async")
      import
      type(ndcopy_compaction), intent(in) :: compaction
      type(ndcopy_field), intent(in) :: full(:), dense(:)
      integer(c_int), intent(in) :: location
      type(ndcopy_stream), intent(in) :: stream
      include "stat.inc"
    end subroutine

    subroutine ndcopy_compaction_destroy(compaction) &
      bind(c, name="ndcopy_fortran_compaction_destroy")
      import
      type(ndcopy_compaction), intent(inout) :: compaction
    end subroutine
  end interface

end module
