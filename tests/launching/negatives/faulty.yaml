name: faulty
fault: none
