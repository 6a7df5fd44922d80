import calendar
from years import is_leap

assert all(is_leap(year) == calendar.isleap(year) for year in range(1600, 2500))
