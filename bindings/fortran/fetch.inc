! The arguments of each call that moves the stale blocks of a field or a group.
integer(c_int), intent(in) :: location
integer(c_int), intent(in), optional :: blocks(2)
integer(c_int), intent(out), optional :: stat
character(kind=c_char, len=*), intent(inout), optional :: errmsg
