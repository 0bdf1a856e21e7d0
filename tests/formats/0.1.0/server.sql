BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('taxa');
INSERT INTO "alembic_version" VALUES('tally_triggers');
INSERT INTO "alembic_version" VALUES('sync');
INSERT INTO "alembic_version" VALUES('review_indexes');
INSERT INTO "alembic_version" VALUES('imports');
INSERT INTO "alembic_version" VALUES('duct');
INSERT INTO "alembic_version" VALUES('alerts');
INSERT INTO "alembic_version" VALUES('access');
CREATE TABLE alert (
	id INTEGER NOT NULL, 
	trap_id INTEGER NOT NULL, 
	kind VARCHAR NOT NULL, 
	subject VARCHAR NOT NULL, 
	detail VARCHAR NOT NULL, 
	opened_at DATETIME NOT NULL, 
	closed_at DATETIME, 
	CONSTRAINT pk_alert PRIMARY KEY (id), 
	CONSTRAINT fk_alert_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id)
);
CREATE TABLE audit_answer (
	individual_id INTEGER NOT NULL, 
	sex VARCHAR NOT NULL, 
	"by" VARCHAR NOT NULL, 
	at DATETIME NOT NULL, 
	CONSTRAINT pk_audit_answer PRIMARY KEY (individual_id), 
	CONSTRAINT fk_audit_answer_individual_id FOREIGN KEY(individual_id) REFERENCES individual (id) ON DELETE CASCADE
);
CREATE TABLE batch (
	id INTEGER NOT NULL, 
	trap_id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	notes VARCHAR NOT NULL, 
	"by" VARCHAR NOT NULL, 
	start DATETIME NOT NULL, 
	"end" DATETIME, 
	hand_count INTEGER, 
	hand_females INTEGER, 
	CONSTRAINT pk_batch PRIMARY KEY (id), 
	CONSTRAINT fk_batch_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id) ON DELETE CASCADE
);
CREATE TABLE capture (
	id INTEGER NOT NULL, 
	trap_id INTEGER NOT NULL, 
	series_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	birth BIGINT NOT NULL, 
	mode VARCHAR NOT NULL, 
	time DATETIME NOT NULL, 
	time_source VARCHAR NOT NULL, 
	day DATE NOT NULL, 
	name VARCHAR NOT NULL, 
	width INTEGER NOT NULL, 
	height INTEGER NOT NULL, 
	unusable VARCHAR, 
	test BOOLEAN NOT NULL, 
	in_view INTEGER NOT NULL, 
	card INTEGER, 
	covered FLOAT NOT NULL, 
	frames INTEGER NOT NULL, 
	dropped_frames INTEGER NOT NULL, 
	jammed BOOLEAN NOT NULL, 
	frame_sha256 VARCHAR, 
	preview_sha256 VARCHAR, 
	CONSTRAINT pk_capture PRIMARY KEY (id), 
	CONSTRAINT fk_capture_series_id FOREIGN KEY(series_id) REFERENCES series (id), 
	CONSTRAINT fk_capture_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id), 
	CONSTRAINT uq_capture_series_id_number UNIQUE (series_id, number)
);
INSERT INTO "capture" VALUES(1,1,1,1,1,210641742076,'sticky','2026-06-01 00:20:00.000000','ntp','2026-06-01','',2592,1944,NULL,0,0,1,0.194,1,0,0,NULL,'8279b037c0764e787e5cd4d91505c65f80ac192d7988ece777d75489abd8be64');
INSERT INTO "capture" VALUES(2,1,1,2,4,210641742076,'sticky','2026-06-01 00:40:00.000000','ntp','2026-06-01','',2592,1944,NULL,0,0,1,0.019,1,0,0,NULL,NULL);
INSERT INTO "capture" VALUES(3,1,1,3,6,210641742076,'sticky','2026-06-01 01:00:00.000000','ntp','2026-06-01','',2592,1944,NULL,0,1,1,0.075,1,0,0,NULL,NULL);
INSERT INTO "capture" VALUES(4,1,1,4,9,210641742076,'sticky','2026-06-01 01:20:00.000000','ntp','2026-06-01','',2592,1944,NULL,0,1,1,0.796,1,0,0,NULL,NULL);
CREATE TABLE channel (
	id INTEGER NOT NULL, 
	label VARCHAR NOT NULL, 
	url VARCHAR NOT NULL, 
	service VARCHAR NOT NULL, 
	failing_since DATETIME, 
	next_try DATETIME, 
	CONSTRAINT pk_channel PRIMARY KEY (id)
);
CREATE TABLE checklist (
	id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	names JSON NOT NULL, 
	CONSTRAINT pk_checklist PRIMARY KEY (id)
);
CREATE TABLE clade_at_trap (
	clade VARCHAR NOT NULL, 
	trap_id INTEGER NOT NULL, 
	individuals INTEGER NOT NULL, 
	CONSTRAINT pk_clade_at_trap PRIMARY KEY (clade, trap_id)
)
 WITHOUT ROWID

;
CREATE TABLE clade_on_day (
	clade VARCHAR NOT NULL, 
	day DATE NOT NULL, 
	individuals INTEGER NOT NULL, 
	CONSTRAINT pk_clade_on_day PRIMARY KEY (clade, day)
)
 WITHOUT ROWID

;
CREATE TABLE clade_total (
	clade VARCHAR NOT NULL, 
	parent VARCHAR NOT NULL, 
	individuals INTEGER NOT NULL, 
	named INTEGER NOT NULL, 
	CONSTRAINT pk_clade_total PRIMARY KEY (clade)
)
 WITHOUT ROWID

;
CREATE TABLE counting (
	series_id INTEGER NOT NULL, 
	trap_id INTEGER NOT NULL, 
	mode VARCHAR NOT NULL, 
	settings_json VARCHAR NOT NULL, 
	model_sha256 VARCHAR, 
	site_json VARCHAR NOT NULL, 
	due DATETIME, 
	version INTEGER NOT NULL, 
	first INTEGER, 
	last INTEGER, 
	done INTEGER NOT NULL, 
	total INTEGER NOT NULL, 
	digest VARCHAR NOT NULL, 
	checkpoint BLOB NOT NULL, 
	problem VARCHAR NOT NULL, 
	finished_at DATETIME, 
	individuals_before INTEGER NOT NULL, 
	individuals_after INTEGER NOT NULL, 
	PRIMARY KEY (series_id), 
	CONSTRAINT fk_counting_series_id FOREIGN KEY(series_id) REFERENCES series (id), 
	CONSTRAINT fk_counting_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id)
);
CREATE TABLE credentials (
	id INTEGER NOT NULL, 
	sha256 VARCHAR NOT NULL, 
	kind VARCHAR NOT NULL, 
	user_id INTEGER NOT NULL, 
	role VARCHAR NOT NULL, 
	label VARCHAR NOT NULL, 
	created DATETIME NOT NULL, 
	expires DATETIME, 
	CONSTRAINT pk_credentials PRIMARY KEY (id), 
	CONSTRAINT fk_credentials_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE, 
	CONSTRAINT uq_credentials_sha256 UNIQUE (sha256)
);
CREATE TABLE daily_catch (
	trap_id INTEGER NOT NULL, 
	day DATE NOT NULL, 
	series_id INTEGER NOT NULL, 
	card INTEGER NOT NULL, 
	taxon VARCHAR NOT NULL, 
	individuals INTEGER NOT NULL, 
	backward INTEGER NOT NULL, 
	passed_on INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_daily_catch PRIMARY KEY (trap_id, day, series_id, card, taxon)
)
 WITHOUT ROWID

;
INSERT INTO "daily_catch" VALUES(1,'2026-06-01',1,1,'',1,0,0);
CREATE TABLE daily_climate (
	trap_id INTEGER NOT NULL, 
	day DATE NOT NULL, 
	temperature_c FLOAT NOT NULL, 
	temperature_c_readings INTEGER NOT NULL, 
	humidity_percent FLOAT NOT NULL, 
	humidity_percent_readings INTEGER NOT NULL, 
	battery_v FLOAT NOT NULL, 
	battery_v_readings INTEGER NOT NULL, 
	CONSTRAINT pk_daily_climate PRIMARY KEY (trap_id, day)
)
 WITHOUT ROWID

;
INSERT INTO "daily_climate" VALUES(1,'2026-06-01',8.81999999999999886347e+01,4,233.0,4,49.67,4);
CREATE TABLE daily_effort (
	trap_id INTEGER NOT NULL, 
	day DATE NOT NULL, 
	series_id INTEGER NOT NULL, 
	card INTEGER NOT NULL, 
	unusable VARCHAR NOT NULL, 
	captures INTEGER NOT NULL, 
	CONSTRAINT pk_daily_effort PRIMARY KEY (trap_id, day, series_id, card, unusable)
)
 WITHOUT ROWID

;
INSERT INTO "daily_effort" VALUES(1,'2026-06-01',1,1,'',4);
CREATE TABLE decision (
	id INTEGER NOT NULL, 
	action_id INTEGER NOT NULL, 
	value VARCHAR NOT NULL, 
	series_id INTEGER NOT NULL, 
	capture INTEGER NOT NULL, 
	frame_sha256 VARCHAR, 
	"left" INTEGER NOT NULL, 
	top INTEGER NOT NULL, 
	width INTEGER NOT NULL, 
	height INTEGER NOT NULL, 
	holder_id INTEGER, 
	CONSTRAINT pk_decision PRIMARY KEY (id), 
	CONSTRAINT fk_decision_action_id FOREIGN KEY(action_id) REFERENCES review_action (id), 
	CONSTRAINT fk_decision_holder_id FOREIGN KEY(holder_id) REFERENCES individual (id) ON DELETE SET NULL, 
	CONSTRAINT fk_decision_series_id FOREIGN KEY(series_id) REFERENCES series (id) ON DELETE CASCADE
);
CREATE TABLE deployment (
	id INTEGER NOT NULL, 
	trap_id INTEGER NOT NULL, 
	start DATETIME NOT NULL, 
	"end" DATETIME, 
	place VARCHAR NOT NULL, 
	latitude FLOAT, 
	longitude FLOAT, 
	timezone VARCHAR NOT NULL, 
	lure VARCHAR NOT NULL, 
	height_m FLOAT, 
	notes VARCHAR NOT NULL, 
	setup_id BIGINT, 
	edited BOOLEAN NOT NULL, 
	CONSTRAINT pk_deployment PRIMARY KEY (id), 
	CONSTRAINT fk_deployment_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id), 
	CONSTRAINT uq_deployment_trap_id_start UNIQUE (trap_id, start)
);
INSERT INTO "deployment" VALUES(1,1,'2026-06-01 00:20:00.000000',NULL,'',49.2,2.3,'CET','',NULL,'',1,0);
CREATE TABLE draft (
	series_id INTEGER NOT NULL, 
	done INTEGER NOT NULL, 
	packed BLOB NOT NULL, 
	PRIMARY KEY (series_id, done), 
	CONSTRAINT fk_draft_series_id FOREIGN KEY(series_id) REFERENCES series (id)
);
CREATE TABLE embedding (
	individual_id INTEGER NOT NULL, 
	encoder VARCHAR NOT NULL, 
	vector BLOB NOT NULL, 
	CONSTRAINT pk_embedding PRIMARY KEY (individual_id, encoder), 
	CONSTRAINT fk_embedding_individual_id FOREIGN KEY(individual_id) REFERENCES individual (id) ON DELETE CASCADE
);
CREATE TABLE encoder_download (
	encoder VARCHAR NOT NULL, 
	percent INTEGER NOT NULL, 
	problem VARCHAR NOT NULL, 
	CONSTRAINT pk_encoder_download PRIMARY KEY (encoder)
);
CREATE TABLE gap (
	id INTEGER NOT NULL, 
	trap_id INTEGER NOT NULL, 
	series_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	birth BIGINT NOT NULL, 
	time DATETIME NOT NULL, 
	last DATETIME NOT NULL, 
	captures INTEGER NOT NULL, 
	reason VARCHAR NOT NULL, 
	CONSTRAINT pk_gap PRIMARY KEY (id), 
	CONSTRAINT fk_gap_series_id FOREIGN KEY(series_id) REFERENCES series (id), 
	CONSTRAINT fk_gap_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id), 
	CONSTRAINT uq_gap_series_id_number UNIQUE (series_id, number)
);
CREATE TABLE head (
	id INTEGER NOT NULL, 
	mode VARCHAR NOT NULL, 
	name VARCHAR NOT NULL, 
	"by" VARCHAR NOT NULL, 
	at DATETIME NOT NULL, 
	sha256 VARCHAR, 
	problem VARCHAR NOT NULL, 
	in_use BOOLEAN NOT NULL, 
	last_day DATE, 
	report JSON, 
	CONSTRAINT pk_head PRIMARY KEY (id)
);
CREATE TABLE health (
	id INTEGER NOT NULL, 
	trap_id INTEGER NOT NULL, 
	series_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	birth BIGINT NOT NULL, 
	time DATETIME NOT NULL, 
	time_source VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	next_capture DATETIME, 
	next_contact DATETIME, 
	faults JSON NOT NULL, 
	temperature_c FLOAT, 
	humidity_percent FLOAT, 
	pressure_hpa FLOAT, 
	battery_v FLOAT, 
	cpu_temperature_c FLOAT, 
	disk_free_mb INTEGER, 
	CONSTRAINT pk_health PRIMARY KEY (id), 
	CONSTRAINT fk_health_series_id FOREIGN KEY(series_id) REFERENCES series (id), 
	CONSTRAINT fk_health_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id), 
	CONSTRAINT uq_health_series_id_number UNIQUE (series_id, number)
);
INSERT INTO "health" VALUES(1,1,1,1,2,210641742076,'2026-06-01 00:20:00.000000','ntp','awake','2026-06-01 00:40:00.000000','2026-06-01 00:40:00.000000','[]',17.5,49.7,NULL,12.18,NULL,20000);
INSERT INTO "health" VALUES(2,1,1,2,5,210641742076,'2026-06-01 00:40:00.000000','ntp','awake','2026-06-01 01:00:00.000000','2026-06-01 01:00:00.000000','[]',22.8,56.8,NULL,12.29,NULL,20000);
INSERT INTO "health" VALUES(3,1,1,3,7,210641742076,'2026-06-01 01:00:00.000000','ntp','awake','2026-06-01 01:20:00.000000','2026-06-01 01:20:00.000000','[]',26.9,62.6,NULL,12.79,NULL,20000);
INSERT INTO "health" VALUES(4,1,1,4,10,210641742076,'2026-06-01 01:20:00.000000','ntp','awake','2026-06-01 01:40:00.000000','2026-06-01 01:40:00.000000','[]',21.0,63.9,NULL,12.41,NULL,20000);
CREATE TABLE identification (
	individual_id INTEGER NOT NULL, 
	noticed DATETIME NOT NULL, 
	due DATETIME, 
	name VARCHAR NOT NULL, 
	score FLOAT, 
	how VARCHAR NOT NULL, 
	"by" VARCHAR NOT NULL, 
	at DATETIME, 
	best VARCHAR NOT NULL, 
	best_score FLOAT NOT NULL, 
	CONSTRAINT pk_identification PRIMARY KEY (individual_id), 
	CONSTRAINT fk_identification_individual_id FOREIGN KEY(individual_id) REFERENCES individual (id) ON DELETE CASCADE
);
CREATE TABLE imported_crop (
	series_id INTEGER NOT NULL, 
	sha256 VARCHAR NOT NULL, 
	PRIMARY KEY (series_id, sha256), 
	CONSTRAINT fk_imported_crop_series_id FOREIGN KEY(series_id) REFERENCES series (id)
);
CREATE TABLE imported_photo (
	id INTEGER NOT NULL, 
	series_id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	time DATETIME NOT NULL, 
	frame_sha256 VARCHAR NOT NULL, 
	preview_sha256 VARCHAR NOT NULL, 
	stamp VARCHAR NOT NULL, 
	waiting BOOLEAN NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT fk_imported_photo_series_id FOREIGN KEY(series_id) REFERENCES series (id)
);
CREATE TABLE individual (
	id INTEGER NOT NULL, 
	trap_id INTEGER NOT NULL, 
	series_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	birth BIGINT NOT NULL, 
	mode VARCHAR NOT NULL, 
	first_capture INTEGER NOT NULL, 
	first_seen DATETIME NOT NULL, 
	last_capture INTEGER NOT NULL, 
	last_seen DATETIME NOT NULL, 
	day DATE NOT NULL, 
	present BOOLEAN NOT NULL, 
	already_there BOOLEAN NOT NULL, 
	card INTEGER, 
	score FLOAT NOT NULL, 
	length_mm FLOAT, 
	direction VARCHAR, 
	sex VARCHAR, 
	crop_sha256 VARCHAR, 
	withdrawn BOOLEAN NOT NULL, 
	merged_into INTEGER, 
	packed BLOB NOT NULL, 
	superseded BOOLEAN DEFAULT 0 NOT NULL, 
	dismissed BOOLEAN DEFAULT 0 NOT NULL, 
	taxon VARCHAR DEFAULT '' NOT NULL, 
	given_name VARCHAR DEFAULT '' NOT NULL, 
	taxon_score FLOAT, 
	identified_by VARCHAR DEFAULT '' NOT NULL, 
	identified_how VARCHAR DEFAULT '' NOT NULL, 
	identified_at DATETIME, 
	guess_score FLOAT, 
	reviewed_sex VARCHAR, 
	resolved_revision BIGINT DEFAULT (-1) NOT NULL, 
	CONSTRAINT pk_individual PRIMARY KEY (id), 
	CONSTRAINT fk_individual_series_id FOREIGN KEY(series_id) REFERENCES series (id), 
	CONSTRAINT fk_individual_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id), 
	CONSTRAINT uq_individual_series_id_number UNIQUE (series_id, number)
);
INSERT INTO "individual" VALUES(1,1,1,1,11,210641742076,'sticky',3,'2026-06-01 01:00:00.000000',3,'2026-06-01 01:00:00.000000','2026-06-01',1,0,1,0.78,3.0,NULL,NULL,'e8452db40824e4cb694b56eb3db367ada990a5a0e5d2f6ff3143320b8bb303f6',0,NULL,X'DE000EA474797065AA696E646976696475616CA66E756D62657201A46D6F6465A6737469636B79AD66697273745F6361707475726503AA66697273745F7365656ED6FF6A1CD990AC6C6173745F6361707475726503A96C6173745F7365656ED6FF6A1CD990A770726573656E74C3A46361726401A573636F7265CB3FE8F5C28F5C28F6A96C656E6774685F6D6DCB4008000000000000A5747261636B91920394CD0745CD01742757A563726F707391930394CD0745CD01742757D94065383435326462343038323465346362363934623536656233646233363761646139393061356130653564326636666633313433333230623862623330336636A76F75746C696E65DC0018CD0753CD018FCD0750CD018CCD0753CD0188CD0745CD0189CD075FCD017ECD0756CD018FCD074ACD0174CD075BCD0175CD075ECD018ACD0760CD0184CD0749CD018DCD0746CD018E',0,0,'','',NULL,'','',NULL,NULL,NULL,-1);
CREATE TABLE ledger (
	trap_id INTEGER NOT NULL, 
	run VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	CONSTRAINT pk_ledger PRIMARY KEY (trap_id, run), 
	CONSTRAINT fk_ledger_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id)
);
INSERT INTO "ledger" VALUES(1,'a5cf19d9f83927a4',2);
CREATE TABLE notice (
	id INTEGER NOT NULL, 
	channel_id INTEGER NOT NULL, 
	heading VARCHAR NOT NULL, 
	detail VARCHAR NOT NULL, 
	CONSTRAINT pk_notice PRIMARY KEY (id), 
	CONSTRAINT fk_notice_channel_id FOREIGN KEY(channel_id) REFERENCES channel (id) ON DELETE CASCADE
);
CREATE TABLE piece (
	trap_id INTEGER NOT NULL, 
	sha256 VARCHAR NOT NULL, 
	start INTEGER NOT NULL, 
	stop INTEGER NOT NULL, 
	content BLOB NOT NULL, 
	received_at DATETIME NOT NULL, 
	CONSTRAINT pk_piece PRIMARY KEY (trap_id, sha256, start), 
	CONSTRAINT fk_piece_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id)
);
CREATE TABLE review_action (
	id INTEGER NOT NULL, 
	kind VARCHAR NOT NULL, 
	summary VARCHAR NOT NULL, 
	"by" VARCHAR NOT NULL, 
	at DATETIME NOT NULL, 
	undone_by VARCHAR, 
	undone_at DATETIME, 
	CONSTRAINT pk_review_action PRIMARY KEY (id)
);
CREATE TABLE series (
	id INTEGER NOT NULL, 
	trap_id INTEGER NOT NULL, 
	epoch VARCHAR NOT NULL, 
	opened_at DATETIME NOT NULL, 
	CONSTRAINT pk_series PRIMARY KEY (id), 
	CONSTRAINT fk_series_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id), 
	CONSTRAINT uq_series_trap_id_epoch UNIQUE (trap_id, epoch)
);
INSERT INTO "series" VALUES(1,1,'24f26da096719b63','2027-01-08 11:37:01.388719');
CREATE TABLE server_secret (
	name VARCHAR NOT NULL, 
	secret VARCHAR NOT NULL, 
	CONSTRAINT pk_server_secret PRIMARY KEY (name)
);
CREATE TABLE set_aside (
	id INTEGER NOT NULL, 
	trap_id INTEGER, 
	reason VARCHAR NOT NULL, 
	count INTEGER NOT NULL, 
	last_at DATETIME NOT NULL, 
	sample BLOB NOT NULL, 
	CONSTRAINT pk_set_aside PRIMARY KEY (id), 
	CONSTRAINT fk_set_aside_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id)
);
CREATE TABLE setup (
	id INTEGER NOT NULL, 
	trap_id INTEGER NOT NULL, 
	series_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	birth BIGINT NOT NULL, 
	time DATETIME NOT NULL, 
	time_source VARCHAR NOT NULL, 
	software VARCHAR NOT NULL, 
	settings_json VARCHAR NOT NULL, 
	simulated BOOLEAN NOT NULL, 
	CONSTRAINT pk_setup PRIMARY KEY (id), 
	CONSTRAINT fk_setup_series_id FOREIGN KEY(series_id) REFERENCES series (id), 
	CONSTRAINT fk_setup_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id), 
	CONSTRAINT uq_setup_series_id_number UNIQUE (series_id, number)
);
INSERT INTO "setup" VALUES(1,1,1,1,3,210641742076,'2026-06-01 00:20:00.000000','ntp','0','{"mode": "sticky", "site": {"latitude": 49.2, "longitude": 2.3, "timezone": "CET"}}',0);
CREATE TABLE synonym (
	name VARCHAR NOT NULL, 
	accepted VARCHAR NOT NULL, 
	CONSTRAINT pk_synonym PRIMARY KEY (name)
);
CREATE TABLE taxon (
	name VARCHAR NOT NULL, 
	rank VARCHAR NOT NULL, 
	parent VARCHAR, 
	gbif_key BIGINT, 
	CONSTRAINT pk_taxon PRIMARY KEY (name)
);
CREATE TABLE threshold (
	id INTEGER NOT NULL, 
	taxon VARCHAR NOT NULL, 
	count INTEGER NOT NULL, 
	days INTEGER NOT NULL, 
	traps VARCHAR NOT NULL, 
	CONSTRAINT pk_threshold PRIMARY KEY (id)
);
CREATE TABLE track_piece (
	individual_id INTEGER NOT NULL, 
	whole_id INTEGER NOT NULL, 
	from_capture INTEGER NOT NULL, 
	CONSTRAINT pk_track_piece PRIMARY KEY (individual_id), 
	CONSTRAINT fk_track_piece_individual_id FOREIGN KEY(individual_id) REFERENCES individual (id) ON DELETE CASCADE, 
	CONSTRAINT fk_track_piece_whole_id FOREIGN KEY(whole_id) REFERENCES individual (id) ON DELETE CASCADE
);
CREATE TABLE trap (
	id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	mode VARCHAR, 
	"group" VARCHAR NOT NULL, 
	notes VARCHAR NOT NULL, 
	simulated BOOLEAN NOT NULL, 
	imported BOOLEAN NOT NULL, 
	timezone VARCHAR NOT NULL, 
	latitude FLOAT, 
	longitude FLOAT, 
	enrolled_at DATETIME NOT NULL, 
	revoked_at DATETIME, 
	last_contact DATETIME, 
	backlog_records INTEGER NOT NULL, 
	backlog_bytes BIGINT NOT NULL, 
	CONSTRAINT pk_trap PRIMARY KEY (id), 
	CONSTRAINT uq_trap_name UNIQUE (name)
);
INSERT INTO "trap" VALUES(1,'north','sticky','','',0,0,'CET',49.2,2.3,'2027-01-08 11:37:01.059426',NULL,NULL,0,0);
CREATE TABLE trap_catch (
	trap_id INTEGER NOT NULL, 
	individuals INTEGER NOT NULL, 
	CONSTRAINT pk_trap_catch PRIMARY KEY (trap_id)
)
 WITHOUT ROWID

;
INSERT INTO "trap_catch" VALUES(1,1);
CREATE TABLE trap_order (
	id INTEGER NOT NULL, 
	token VARCHAR NOT NULL, 
	trap_id INTEGER NOT NULL, 
	kind VARCHAR NOT NULL, 
	text VARCHAR NOT NULL, 
	sha256 VARCHAR, 
	size INTEGER NOT NULL, 
	issued DATETIME NOT NULL, 
	issued_by VARCHAR NOT NULL, 
	state VARCHAR NOT NULL, 
	detail VARCHAR NOT NULL, 
	answered_at DATETIME, 
	answered_by_store VARCHAR NOT NULL, 
	CONSTRAINT pk_trap_order PRIMARY KEY (id), 
	CONSTRAINT fk_trap_order_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id), 
	CONSTRAINT uq_trap_order_token UNIQUE (token)
);
INSERT INTO "trap_order" VALUES(1,'1345b0215ee484f7',1,'settings','{"schedule": {"every": "1h"}}',NULL,0,'2027-01-08 11:37:01.184221','admin','received','','2027-01-08 11:37:01.345616','24f26da096719b63');
CREATE TABLE trap_secret (
	trap_id INTEGER NOT NULL, 
	secret VARCHAR NOT NULL, 
	CONSTRAINT pk_trap_secret PRIMARY KEY (trap_id), 
	CONSTRAINT fk_trap_secret_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id)
);
INSERT INTO "trap_secret" VALUES(1,'0000000000000000000000000000000000000000000000000000000000000000');
CREATE TABLE trap_stages (
	trap_id INTEGER NOT NULL, 
	checklist_id INTEGER, 
	applied VARCHAR NOT NULL, 
	CONSTRAINT pk_trap_stages PRIMARY KEY (trap_id), 
	CONSTRAINT fk_trap_stages_checklist_id FOREIGN KEY(checklist_id) REFERENCES checklist (id), 
	CONSTRAINT fk_trap_stages_trap_id FOREIGN KEY(trap_id) REFERENCES trap (id) ON DELETE CASCADE
);
CREATE TABLE users (
	id INTEGER NOT NULL, 
	name VARCHAR NOT NULL, 
	role VARCHAR NOT NULL, 
	password_hash VARCHAR, 
	CONSTRAINT pk_users PRIMARY KEY (id), 
	CONSTRAINT uq_users_name UNIQUE (name)
);
INSERT INTO "users" VALUES(1,'admin','admin',NULL);
CREATE INDEX ix_capture_frame_sha256 ON capture (frame_sha256);
CREATE INDEX ix_capture_effort ON capture (trap_id, time, id, mode, day, test, unusable, series_id, card, time_source);
CREATE INDEX ix_gap_trap_id_time ON gap (trap_id, time);
CREATE INDEX ix_health_trap_id_time ON health (trap_id, time);
CREATE INDEX ix_individual_series_id_present_last_capture ON individual (series_id, present, last_capture);
CREATE INDEX ix_individual_taxon_first_seen ON individual (taxon, first_seen);
CREATE INDEX ix_individual_trap_id_day ON individual (trap_id, day);
CREATE INDEX ix_individual_trap_id_first_seen ON individual (trap_id, first_seen);
CREATE INDEX ix_setup_trap_id_time ON setup (trap_id, time);
CREATE INDEX ix_taxon_parent ON taxon (parent);
CREATE INDEX ix_daily_catch_pending ON daily_catch (trap_id) WHERE individuals <> passed_on;
CREATE INDEX ix_daily_effort_usable ON daily_effort (day) WHERE unusable = '' AND captures > 0;
CREATE INDEX ix_capture_pictured ON capture (trap_id, time) WHERE preview_sha256 IS NOT NULL;
CREATE INDEX ix_individual_first_seen ON individual (first_seen);
CREATE INDEX ix_individual_in_view ON individual (series_id, first_capture, last_capture, present);
CREATE INDEX ix_individual_trap_taxon ON individual (trap_id, taxon, first_seen);
CREATE TRIGGER daily_effort_on_insert AFTER insert ON capture FOR EACH ROW  BEGIN INSERT INTO daily_effort (trap_id, day, series_id, card, unusable, captures) SELECT new.trap_id, new.day, new.series_id, coalesce(new.card, -1), coalesce(new.unusable, ''), (1)  WHERE NOT new.test  ON CONFLICT (trap_id, day, series_id, card, unusable) DO UPDATE SET captures = daily_effort.captures + excluded.captures; END;
CREATE TRIGGER daily_effort_on_delete AFTER delete ON capture FOR EACH ROW  BEGIN INSERT INTO daily_effort (trap_id, day, series_id, card, unusable, captures) SELECT old.trap_id, old.day, old.series_id, coalesce(old.card, -1), coalesce(old.unusable, ''), -(1)  WHERE NOT old.test  ON CONFLICT (trap_id, day, series_id, card, unusable) DO UPDATE SET captures = daily_effort.captures + excluded.captures; END;
CREATE TRIGGER daily_effort_on_update AFTER update ON capture FOR EACH ROW WHEN (old.trap_id IS NOT new.trap_id OR old.day IS NOT new.day OR old.series_id IS NOT new.series_id OR old.card IS NOT new.card OR old.unusable IS NOT new.unusable OR old.test IS NOT new.test) BEGIN INSERT INTO daily_effort (trap_id, day, series_id, card, unusable, captures) SELECT old.trap_id, old.day, old.series_id, coalesce(old.card, -1), coalesce(old.unusable, ''), -(1)  WHERE NOT old.test  ON CONFLICT (trap_id, day, series_id, card, unusable) DO UPDATE SET captures = daily_effort.captures + excluded.captures;INSERT INTO daily_effort (trap_id, day, series_id, card, unusable, captures) SELECT new.trap_id, new.day, new.series_id, coalesce(new.card, -1), coalesce(new.unusable, ''), (1)  WHERE NOT new.test  ON CONFLICT (trap_id, day, series_id, card, unusable) DO UPDATE SET captures = daily_effort.captures + excluded.captures; END;
CREATE TRIGGER daily_catch_on_insert AFTER insert ON individual FOR EACH ROW  BEGIN INSERT INTO daily_catch (trap_id, day, series_id, card, taxon, individuals, backward) SELECT new.trap_id, new.day, new.series_id, coalesce(new.card, -1), new.taxon, (1), (CASE new.direction WHEN 'backward' THEN 1 ELSE 0 END)  WHERE NOT new.withdrawn AND NOT new.dismissed  ON CONFLICT (trap_id, day, series_id, card, taxon) DO UPDATE SET individuals = daily_catch.individuals + excluded.individuals, backward = daily_catch.backward + excluded.backward; END;
CREATE TRIGGER daily_catch_on_delete AFTER delete ON individual FOR EACH ROW  BEGIN INSERT INTO daily_catch (trap_id, day, series_id, card, taxon, individuals, backward) SELECT old.trap_id, old.day, old.series_id, coalesce(old.card, -1), old.taxon, -(1), -(CASE old.direction WHEN 'backward' THEN 1 ELSE 0 END)  WHERE NOT old.withdrawn AND NOT old.dismissed  ON CONFLICT (trap_id, day, series_id, card, taxon) DO UPDATE SET individuals = daily_catch.individuals + excluded.individuals, backward = daily_catch.backward + excluded.backward; END;
CREATE TRIGGER daily_catch_on_update AFTER update ON individual FOR EACH ROW WHEN (old.trap_id IS NOT new.trap_id OR old.day IS NOT new.day OR old.series_id IS NOT new.series_id OR old.card IS NOT new.card OR old.taxon IS NOT new.taxon OR old.direction IS NOT new.direction OR old.withdrawn IS NOT new.withdrawn OR old.dismissed IS NOT new.dismissed) BEGIN INSERT INTO daily_catch (trap_id, day, series_id, card, taxon, individuals, backward) SELECT old.trap_id, old.day, old.series_id, coalesce(old.card, -1), old.taxon, -(1), -(CASE old.direction WHEN 'backward' THEN 1 ELSE 0 END)  WHERE NOT old.withdrawn AND NOT old.dismissed  ON CONFLICT (trap_id, day, series_id, card, taxon) DO UPDATE SET individuals = daily_catch.individuals + excluded.individuals, backward = daily_catch.backward + excluded.backward;INSERT INTO daily_catch (trap_id, day, series_id, card, taxon, individuals, backward) SELECT new.trap_id, new.day, new.series_id, coalesce(new.card, -1), new.taxon, (1), (CASE new.direction WHEN 'backward' THEN 1 ELSE 0 END)  WHERE NOT new.withdrawn AND NOT new.dismissed  ON CONFLICT (trap_id, day, series_id, card, taxon) DO UPDATE SET individuals = daily_catch.individuals + excluded.individuals, backward = daily_catch.backward + excluded.backward; END;
CREATE TRIGGER trap_catch_on_insert AFTER insert ON individual FOR EACH ROW  BEGIN INSERT INTO trap_catch (trap_id, individuals) SELECT new.trap_id, (1)  WHERE NOT new.withdrawn AND NOT new.dismissed  ON CONFLICT (trap_id) DO UPDATE SET individuals = trap_catch.individuals + excluded.individuals; END;
CREATE TRIGGER trap_catch_on_delete AFTER delete ON individual FOR EACH ROW  BEGIN INSERT INTO trap_catch (trap_id, individuals) SELECT old.trap_id, -(1)  WHERE NOT old.withdrawn AND NOT old.dismissed  ON CONFLICT (trap_id) DO UPDATE SET individuals = trap_catch.individuals + excluded.individuals; END;
CREATE TRIGGER trap_catch_on_update AFTER update ON individual FOR EACH ROW WHEN (old.trap_id IS NOT new.trap_id OR old.withdrawn IS NOT new.withdrawn OR old.dismissed IS NOT new.dismissed) BEGIN INSERT INTO trap_catch (trap_id, individuals) SELECT old.trap_id, -(1)  WHERE NOT old.withdrawn AND NOT old.dismissed  ON CONFLICT (trap_id) DO UPDATE SET individuals = trap_catch.individuals + excluded.individuals;INSERT INTO trap_catch (trap_id, individuals) SELECT new.trap_id, (1)  WHERE NOT new.withdrawn AND NOT new.dismissed  ON CONFLICT (trap_id) DO UPDATE SET individuals = trap_catch.individuals + excluded.individuals; END;
CREATE TRIGGER daily_climate_on_insert AFTER insert ON health FOR EACH ROW  BEGIN INSERT INTO daily_climate (trap_id, day, temperature_c, temperature_c_readings, humidity_percent, humidity_percent_readings, battery_v, battery_v_readings) SELECT new.trap_id, date(new.time), (coalesce(new.temperature_c, 0)), (CASE WHEN new.temperature_c IS NULL THEN 0 ELSE 1 END), (coalesce(new.humidity_percent, 0)), (CASE WHEN new.humidity_percent IS NULL THEN 0 ELSE 1 END), (coalesce(new.battery_v, 0)), (CASE WHEN new.battery_v IS NULL THEN 0 ELSE 1 END)  WHERE TRUE  ON CONFLICT (trap_id, day) DO UPDATE SET temperature_c = daily_climate.temperature_c + excluded.temperature_c, temperature_c_readings = daily_climate.temperature_c_readings + excluded.temperature_c_readings, humidity_percent = daily_climate.humidity_percent + excluded.humidity_percent, humidity_percent_readings = daily_climate.humidity_percent_readings + excluded.humidity_percent_readings, battery_v = daily_climate.battery_v + excluded.battery_v, battery_v_readings = daily_climate.battery_v_readings + excluded.battery_v_readings; END;
CREATE TRIGGER daily_climate_on_delete AFTER delete ON health FOR EACH ROW  BEGIN INSERT INTO daily_climate (trap_id, day, temperature_c, temperature_c_readings, humidity_percent, humidity_percent_readings, battery_v, battery_v_readings) SELECT old.trap_id, date(old.time), -(coalesce(old.temperature_c, 0)), -(CASE WHEN old.temperature_c IS NULL THEN 0 ELSE 1 END), -(coalesce(old.humidity_percent, 0)), -(CASE WHEN old.humidity_percent IS NULL THEN 0 ELSE 1 END), -(coalesce(old.battery_v, 0)), -(CASE WHEN old.battery_v IS NULL THEN 0 ELSE 1 END)  WHERE TRUE  ON CONFLICT (trap_id, day) DO UPDATE SET temperature_c = daily_climate.temperature_c + excluded.temperature_c, temperature_c_readings = daily_climate.temperature_c_readings + excluded.temperature_c_readings, humidity_percent = daily_climate.humidity_percent + excluded.humidity_percent, humidity_percent_readings = daily_climate.humidity_percent_readings + excluded.humidity_percent_readings, battery_v = daily_climate.battery_v + excluded.battery_v, battery_v_readings = daily_climate.battery_v_readings + excluded.battery_v_readings; END;
CREATE TRIGGER daily_climate_on_update AFTER update ON health FOR EACH ROW WHEN (old.trap_id IS NOT new.trap_id OR old.time IS NOT new.time OR old.temperature_c IS NOT new.temperature_c OR old.humidity_percent IS NOT new.humidity_percent OR old.battery_v IS NOT new.battery_v) BEGIN INSERT INTO daily_climate (trap_id, day, temperature_c, temperature_c_readings, humidity_percent, humidity_percent_readings, battery_v, battery_v_readings) SELECT old.trap_id, date(old.time), -(coalesce(old.temperature_c, 0)), -(CASE WHEN old.temperature_c IS NULL THEN 0 ELSE 1 END), -(coalesce(old.humidity_percent, 0)), -(CASE WHEN old.humidity_percent IS NULL THEN 0 ELSE 1 END), -(coalesce(old.battery_v, 0)), -(CASE WHEN old.battery_v IS NULL THEN 0 ELSE 1 END)  WHERE TRUE  ON CONFLICT (trap_id, day) DO UPDATE SET temperature_c = daily_climate.temperature_c + excluded.temperature_c, temperature_c_readings = daily_climate.temperature_c_readings + excluded.temperature_c_readings, humidity_percent = daily_climate.humidity_percent + excluded.humidity_percent, humidity_percent_readings = daily_climate.humidity_percent_readings + excluded.humidity_percent_readings, battery_v = daily_climate.battery_v + excluded.battery_v, battery_v_readings = daily_climate.battery_v_readings + excluded.battery_v_readings;INSERT INTO daily_climate (trap_id, day, temperature_c, temperature_c_readings, humidity_percent, humidity_percent_readings, battery_v, battery_v_readings) SELECT new.trap_id, date(new.time), (coalesce(new.temperature_c, 0)), (CASE WHEN new.temperature_c IS NULL THEN 0 ELSE 1 END), (coalesce(new.humidity_percent, 0)), (CASE WHEN new.humidity_percent IS NULL THEN 0 ELSE 1 END), (coalesce(new.battery_v, 0)), (CASE WHEN new.battery_v IS NULL THEN 0 ELSE 1 END)  WHERE TRUE  ON CONFLICT (trap_id, day) DO UPDATE SET temperature_c = daily_climate.temperature_c + excluded.temperature_c, temperature_c_readings = daily_climate.temperature_c_readings + excluded.temperature_c_readings, humidity_percent = daily_climate.humidity_percent + excluded.humidity_percent, humidity_percent_readings = daily_climate.humidity_percent_readings + excluded.humidity_percent_readings, battery_v = daily_climate.battery_v + excluded.battery_v, battery_v_readings = daily_climate.battery_v_readings + excluded.battery_v_readings; END;
CREATE INDEX ix_set_aside_trap_id ON set_aside (trap_id);
CREATE INDEX ix_trap_order_trap_id_state ON trap_order (trap_id, state);
CREATE INDEX ix_decision_action_id ON decision (action_id);
CREATE INDEX ix_decision_holder_id ON decision (holder_id);
CREATE INDEX ix_identification_due ON identification (due);
CREATE INDEX ix_track_piece_whole_id ON track_piece (whole_id);
CREATE INDEX ix_individual_unresolved ON individual (id) WHERE resolved_revision <> revision AND mode <> 'duct';
CREATE INDEX ix_individual_reviewed ON individual (id) WHERE (identified_how = 'person' OR reviewed_sex IS NOT NULL);
CREATE INDEX ix_individual_reviewed_trap_id ON individual (trap_id, first_seen) WHERE (identified_how = 'person' OR reviewed_sex IS NOT NULL);
CREATE INDEX ix_individual_debris ON individual (id) WHERE given_name = 'debris';
CREATE INDEX ix_individual_debris_trap_id ON individual (trap_id, first_seen) WHERE given_name = 'debris';
CREATE INDEX ix_individual_doubt_guess_score ON individual (guess_score, id) WHERE guess_score IS NOT NULL AND identified_how <> 'person' AND reviewed_sex IS NULL;
CREATE INDEX ix_individual_doubt_trap_id ON individual (trap_id, guess_score, id) WHERE guess_score IS NOT NULL AND identified_how <> 'person' AND reviewed_sex IS NULL;
CREATE INDEX ix_individual_doubt_taxon ON individual (taxon, guess_score, id) WHERE guess_score IS NOT NULL AND identified_how <> 'person' AND reviewed_sex IS NULL;
CREATE INDEX ix_imported_photo_series_id_waiting ON imported_photo (series_id, waiting);
CREATE INDEX ix_imported_photo_frame_sha256 ON imported_photo (frame_sha256);
CREATE INDEX ix_batch_trap_id_start ON batch (trap_id, start);
CREATE INDEX ix_alert_closed_at ON alert (closed_at);
CREATE UNIQUE INDEX ix_alert_open ON alert (trap_id, kind, subject) WHERE closed_at IS NULL;
CREATE INDEX ix_alert_trap_id_closed_at ON alert (trap_id, closed_at);
CREATE INDEX ix_notice_channel_id ON notice (channel_id);
CREATE INDEX ix_credentials_user_id ON credentials (user_id);
COMMIT;
PRAGMA user_version = 0;
