!> The field_section rows of applications.tsv, written as sections. Each goes up to a raw address
!> and comes back; the table's own offsets and strides say which elements must have moved.
module field_sections
  use, intrinsic :: iso_c_binding
  use checks
  use ndcopy
  implicit none
  private
  public :: check_field_sections, device_bytes, raw_copy

  integer, parameter :: total = 7*9*11*13*15, guard = 32
  integer(c_size_t), parameter :: device_bytes = 8*(total + 2*guard)

  real(c_double), target, asynchronous :: field(7, 9, 11, 13, 15), back(7, 9, 11, 13, 15)
  real(c_double), target :: mirror(total + 2*guard)

  abstract interface
    !> Moves dense bytes to or from the device without ndcopy.
    subroutine raw_copy(dst, src, bytes)
      import
      type(c_ptr), intent(in) :: dst, src
      integer(c_size_t), intent(in) :: bytes
    end subroutine
  end interface

contains

  !> `memory` is `device_bytes` of the device that `stream` belongs to.
  subroutine check_field_sections(table, memory, stream, move)
    character(len=*), intent(in) :: table
    type(c_ptr), intent(in) :: memory
    type(ndcopy_stream), intent(in) :: stream
    procedure(raw_copy) :: move
    real(c_double), pointer :: device_side(:), field_elements(:), back_elements(:)
    type(c_ptr) :: address
    integer :: way, i

    call c_f_pointer(memory, device_side, shape(mirror))
    address = c_loc(device_side(guard + 1))
    field_elements(1:total) => field
    back_elements(1:total) => back
    do i = 1, total
      field_elements(i) = i
    end do

    do way = 1, 3
      call round_trip(1, field(1, :, :, :, 3), back(1, :, :, :, 3))
      call round_trip(2, field(:, 2, :, :, 3), back(:, 2, :, :, 3))
      call round_trip(3, field(:, :, 4:8, :, 3), back(:, :, 4:8, :, 3))
      call round_trip(4, field(:, 2, 4:8, 3:5, 3), back(:, 2, 4:8, 3:5, 3))
      call round_trip(5, field(:, 2, 4:8, 8, 3), back(:, 2, 4:8, 8, 3))
      call round_trip(6, field(:, :, 4, :, :), back(:, :, 4, :, :))
      call round_trip(7, field(:, 1, 1, 1, 1), back(:, 1, 1, 1, 1))
      call round_trip(8, field(1:3, 1, 3, :, 2:4), back(1:3, 1, 3, :, 2:4))
      call round_trip(9, field(:, 1, 3, :, 2:4), back(:, 1, 3, :, 2:4))
      call round_trip(10, field(:, 1, :, 1:5, 2:4), back(:, 1, :, 1:5, 2:4))
      call round_trip(11, field(:, 1, :, 8:12, :), back(:, 1, :, 8:12, :))
      call round_trip(12, field(3:7, :, :, :, 3), back(3:7, :, :, :, 3))
      call round_trip(13, field(3, :, :, :, :), back(3, :, :, :, :))
      call round_trip(14, field(1:4, ::2, :, 3::3, :), back(1:4, ::2, :, 3::3, :))
      call round_trip(15, field(:, ::2, :, 3::3, :), back(:, ::2, :, 3::3, :))
      call round_trip(16, field(:, :, :, 3::3, :), back(:, :, :, 3::3, :))
    end do

  contains

    subroutine round_trip(number, from, to)
      integer, intent(in) :: number
      real(c_double), intent(in), target, asynchronous :: from(..)
      real(c_double), intent(inout), target, asynchronous :: to(..)
      real(c_double), allocatable :: expected(:)
      integer, allocatable :: places(:)
      character(len=16) :: name
      integer :: n

      write (name, "(a, i2.2)") "field_section_", number
      call read_places(places, table, name//"_pack")
      do n = 1, total
        back_elements(n) = -n
      end do
      mirror = -0.5
      call move(memory, c_loc(mirror), device_bytes)

      select case (way)
      case (1)
        call ndcopy_copy(ndcopy_at(address), from)
        call ndcopy_copy(to, ndcopy_at(address))
      case (2)
        call ndcopy_copy(ndcopy_at(address), from, stream)
        call ndcopy_copy(to, ndcopy_at(address), stream)
      case (3)
        call ndcopy_copy_async(ndcopy_at(address), from, stream)
        call ndcopy_copy_async(to, ndcopy_at(address), stream)
        call ndcopy_stream_synchronize(stream)
      end select

      allocate (expected, source=mirror)
      expected(guard + 1:guard + size(places)) = places
      call move(c_loc(mirror), memory, device_bytes)
      call check(all(mirror == expected), name//" on the device, and its guards")
      do n = 1, total
        expected(n) = -n
      end do
      do n = 1, size(places)
        expected(places(n)) = places(n)
      end do
      call check(all(back_elements == expected(:total)), name//" back, and the rest of its parent")
    end subroutine

  end subroutine

  !> Where in the parent array each element of a row's source is, counting from 1.
  subroutine read_places(places, table, name)
    integer, allocatable, intent(out) :: places(:)
    character(len=*), intent(in) :: table, name
    character(len=1000) :: line
    character(len=40) :: words(7)
    integer :: unit, extents(5), strides(5), packed_strides(5), offset, n, axis, rest

    open (newunit=unit, file=table, action="read", status="old")
    line = ""
    do while (index(line, name) /= 1)
      read (unit, "(a)") line
    end do
    close (unit)
    read (line, *) words, extents, strides, packed_strides, offset

    allocate (places(product(extents)), source=offset + 1)
    do n = 1, size(places)
      rest = n - 1
      do axis = 1, 5
        places(n) = places(n) + mod(rest, extents(axis))*strides(axis)
        rest = rest/extents(axis)
      end do
    end do
  end subroutine

end module
