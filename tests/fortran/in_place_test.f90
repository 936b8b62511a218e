!> Sections reach the library in place. The copies are queued on a stream that is held shut, and the
!> sources get their values only afterwards: a temporary on either side would lose them.
module shutter
  use, intrinsic :: iso_c_binding
  implicit none
  integer(c_int64_t), target :: semaphore(8)  ! Room for a sem_t.

  interface
    integer(c_int) function sem_init(semaphore, shared, count) bind(c)
      import
      type(c_ptr), value :: semaphore
      integer(c_int), value :: shared, count
    end function

    integer(c_int) function sem_post(semaphore) bind(c)
      import
      type(c_ptr), value :: semaphore
    end function

    integer(c_int) function sem_wait(semaphore) bind(c)
      import
      type(c_ptr), value :: semaphore
    end function

    integer(c_int) function ndcopy_stream_submit(stream, work, user) bind(c)
      import
      type(c_ptr), value :: stream, user
      type(c_funptr), value :: work
    end function
  end interface

contains

  subroutine wait_for_post(address) bind(c)
    type(c_ptr), value :: address
    if (sem_wait(address) /= 0) error stop "failed: sem_wait"
  end subroutine

end module

program in_place_test
  use checks
  use ndcopy
  use shutter
  implicit none

  type :: particle
    integer :: id
    real(c_double) :: y
    real :: v(3)
  end type

  integer, parameter :: n = 6
  type(particle), asynchronous :: p(n), q(n)
  complex, asynchronous :: z(n), w(n)
  integer, asynchronous :: a(n, n), b(n, n), c(n, n)
  character(len=5), asynchronous :: s(n), t(n)
  type(ndcopy_device) :: host
  type(ndcopy_stream) :: stream
  integer :: i, j

  p = particle(0, 0, 0)
  q = particle(-1, -1, -1)
  z = 0
  w = (-1, -1)
  a = 0
  b = -1
  c = -1
  s = ""
  t = "....."

  call ndcopy_device_open(host, "host")
  call ndcopy_stream_create(stream, host)
  call check(sem_init(c_loc(semaphore), 0, 0) == 0, "sem_init")
  call check(ndcopy_stream_submit(stream%handle, c_funloc(wait_for_post), c_loc(semaphore)) == 0, &
             "ndcopy_stream_submit")

  call ndcopy_copy_async(q%y, p%y, stream)
  call ndcopy_copy_async(q(n:1:-1)%v(2), p%id, stream)
  call ndcopy_fill_async(q(::2)%id, 9, stream)
  call ndcopy_copy_async(w%re, z%im, stream)
  call ndcopy_copy_async(b(2::2, n:1:-1), a(:3, :), stream)
  call ndcopy_copy_async(t(:) (2:3), s(:) (4:5), stream)
  call through_dummies(c(1, :), a(n:1:-1, 2))
  call check(all(q%y == -1) .and. all(q%id == -1) .and. all(b == -1), "nothing has run yet")

  do i = 1, n
    p(i) = particle(i, i + 0.5, 0)
    z(i) = cmplx(0, 10*i)
    s(i) = "abc"//achar(48 + i)//achar(64 + i)
    do j = 1, n
      a(i, j) = 10*i + j
    end do
  end do
  call check(sem_post(c_loc(semaphore)) == 0, "sem_post")
  call ndcopy_stream_synchronize(stream)

  do i = 1, n
    call check(q(i)%y == i + 0.5, "a component")
    call check(q(i)%v(2) == n + 1 - i, "an element of a component, backwards")
    call check(q(i)%v(1) == -1 .and. q(i)%v(3) == -1, "its neighbours")
    call check(q(i)%id == merge(9, -1, mod(i, 2) == 1), "a filled component")
    call check(w(i) == cmplx(10*i, -1), "a complex part")
    call check(t(i) == "."//achar(48 + i)//achar(64 + i)//"..", "a substring")
    do j = 1, n
      call check(b(i, j) == merge(5*i + n + 1 - j, -1, mod(i, 2) == 0), "a stepped section")
      call check(c(i, j) == merge(10*(n + 1 - j) + 2, -1, i == 1), "assumed-shape dummies")
    end do
  end do
  call ndcopy_stream_destroy(stream)

contains

  subroutine through_dummies(dst, src)
    integer, intent(inout), asynchronous :: dst(:)
    integer, intent(in), asynchronous :: src(:)
    call ndcopy_copy_async(dst, src, stream)
  end subroutine

end program
