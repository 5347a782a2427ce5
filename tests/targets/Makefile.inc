check_PROGRAMS += %D%/lock_scenes
%C%_lock_scenes_LDADD =
